# The clock crossings, for Quartus. This names no clock, so it may be read before they are defined.
#
# Each crossing may take 0.8 periods of the clock that samples it, or nvl_crossing_ns if that is set first.
# Do not put the link's clocks into asynchronous clock groups: that would override some of these limits.

# The registers at any of the paths, in one link or in all. The Standard edition puts an entity before each instance.
proc nvl_registers_in {link paths} {
    set patterns {}
    foreach path $paths {
        lappend patterns "$link*[string map {/ |*} [file dirname ${path}_]]|[lindex [split $path /] end]*"
    }
    return [get_keepers -nowarn $patterns]
}

proc nvl_registers {path} {
    return [nvl_registers_in "" [list $path]]
}

proc nvl_count {registers} {
    return [get_collection_size $registers]
}

proc nvl_warn {message} {
    post_message -type critical_warning $message
}

# Where the links are that have this register.
proc nvl_links {path} {
    set links {}
    foreach_in_collection register [nvl_registers $path] {
        set levels [split [get_node_info -name $register] |]
        lappend links [join [lrange $levels 0 end-[llength [split $path /]]] |]|
    }
    return [lsort -unique $links]
}

proc nvl_bound {kind sources sampler} {
    set delay {-get_value_from_clock_period dst_clock_period -value_multiplier 0.8}
    set skew {-get_skew_value_from_clock_period min_clock_period -skew_value_multiplier 0.8}
    if {[info exists ::nvl_crossing_ns]} {
        set delay $::nvl_crossing_ns
        set skew $::nvl_crossing_ns
    }
    foreach link [nvl_links $sampler] {
        set to [nvl_registers_in $link [list $sampler]]
        if {[lindex $sources 0] eq ""} {
            set from [get_fanins $to -synch]
        } else {
            set from [nvl_registers_in $link $sources]
        }
        # The clocks' phase does not matter. A false path would do, but in older releases it hides the skew.
        set_max_delay -from $from -to $to 100
        set_min_delay -from $from -to $to -100
        if {[llength [info commands set_data_delay]]} {
            set_data_delay -from $from -to $to {*}$delay
        } elseif {$kind eq "word" || $kind eq "ram"} {
            # This command sees one net at a time, and a word passes through a multiplexer.
            set_net_delay -max -from $from {*}$delay
        } else {
            set_net_delay -max -from $from -to $to {*}$delay
        }
        if {$kind eq "bus"} {
            set_max_skew -from $from -to $to {*}$skew
        }
    }
}

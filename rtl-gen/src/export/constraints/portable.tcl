# The clock crossings, in standard SDC, for OpenSTA and ASIC tools. Read this after the clocks are defined.
#
# Each crossing may take 0.8 periods of the clock that samples it, without the clocks' latency. That leaves
# the rest of the period to the skew of the clock trees. A Gray code goes by the faster of its two clocks.
# To choose the limit, first set nvl_crossing_ns, in the tool's unit of time. Tools with collections need that.
# Do not put the link's clocks into asynchronous clock groups: that would override these limits.

# A path's levels may be joined by any one character, so that a flattened netlist matches too.
proc nvl_pattern {path} {
    return "*?[string map {/ ?} $path]*"
}

# Some tools answer a query with a collection, and others with a list.
if {[llength [info commands filter_collection]]} {
    proc nvl_registers {path} {
        return [filter_collection [all_registers -cells] "full_name =~ [nvl_pattern $path]"]
    }

    proc nvl_count {registers} {
        return [sizeof_collection $registers]
    }
} else {
    set ::nvl_cells [all_registers -cells]
    set ::nvl_names {}
    foreach nvl_cell $::nvl_cells {
        lappend ::nvl_names [string map {\\ {}} [get_full_name $nvl_cell]]
    }

    proc nvl_registers {path} {
        set registers {}
        foreach index [lsearch -all -glob $::nvl_names [nvl_pattern $path]] {
            lappend registers [lindex $::nvl_cells $index]
        }
        return $registers
    }

    proc nvl_count {registers} {
        return [llength $registers]
    }
}

proc nvl_warn {message} {
    puts "Warning: $message"
}

proc nvl_limit {registers} {
    if {[info exists ::nvl_crossing_ns]} {
        return $::nvl_crossing_ns
    }
    if {[llength [info commands filter_collection]]} {
        error "nvl_crossings: first set nvl_crossing_ns to 0.8 periods of the link's fastest clock."
    }
    set periods {}
    foreach pin [get_pins -of_objects $registers] {
        foreach clock [get_property $pin clocks] {
            lappend periods [get_property $clock period]
        }
    }
    if {[llength $periods] == 0} {
        error "nvl_crossings: no clock reaches [get_full_name [lindex $registers 0]]. Define the clocks first."
    }
    return [expr {0.8 * [lindex [lsort -real $periods] 0]}]
}

proc nvl_bound {kind sources sampler} {
    set to [nvl_registers $sampler]
    set clocked $to
    if {$kind eq "bus"} {
        foreach source $sources {
            set clocked [concat $clocked [nvl_registers $source]]
        }
    }
    set limit [nvl_limit $clocked]
    foreach source $sources {
        set path [list -to $to]
        if {$source ne ""} {
            lappend path -from [nvl_registers $source]
        }
        set_max_delay -ignore_clock_latency {*}$path $limit
        set_false_path -hold {*}$path
    }
}

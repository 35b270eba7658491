# For OpenSTA: prints the worst paths to each clock, as lines that flows/asic.py reads.

proc name_of {object} {
    return [string map {\\ {}} [get_full_name $object]]
}

proc list_worst_paths {count} {
    foreach end [find_timing_paths -path_delay max -group_count $count -sort_by_slack] {
        set start [name_of [get_property $end startpoint]]
        set pin [name_of [[$end vertex] pin]]
        puts "path [expr {[$end slack] * 1e12}] [$end is_path_delay] $start $pin"
    }
}

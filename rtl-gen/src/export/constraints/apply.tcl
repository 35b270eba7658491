proc nvl_required {path} {
    set registers [nvl_registers $path]
    if {[nvl_count $registers] == 0} {
        error "nvl_crossings: no register matches $path. Synthesis must keep the names of registers and instances."
    }
    return $registers
}

# Synthesis removes the whole of a crossing whose input is tied off, or whose output is not used.
proc nvl_is_removed {sampler} {
    return [expr {[nvl_count [nvl_registers [file dirname $sampler]/]] == 0}]
}

proc nvl_apply {crossings} {
    set found 0
    set expected 0
    foreach {kind sampler sources} $crossings {
        # On an FPGA a block RAM takes in the register that reads it, and leaves no path.
        if {$kind eq "ram"} {
            if {[nvl_count [nvl_registers $sampler]] > 0 && [nvl_count [nvl_registers [lindex $sources 0]]] > 0} {
                nvl_bound $kind $sources $sampler
            }
            continue
        }
        set is_inner [expr {[lindex $sources 0] ne ""}]
        incr expected $is_inner
        if {[nvl_is_removed $sampler]} {
            nvl_warn "nvl_crossings: no register matches $sampler. That is right only if it is tied off or unused."
            continue
        }
        incr found $is_inner
        foreach path [concat $sampler $sources] {
            if {$path ne ""} {nvl_required $path}
        }
        nvl_bound $kind $sources $sampler
    }
    if {$expected > 0 && $found == 0} {
        error "nvl_crossings: no register matches any crossing. Synthesis must keep the names of registers and instances."
    }
}

nvl_apply $nvl_crossings

# The clock crossings, for Vivado. Read this after the clocks are defined, once for each link:
#
#     read_xdc -ref nvl_link_core nvl.xdc
#
# Without -ref, all links are taken together, which is stricter. Do not put the link's clocks into asynchronous
# clock groups: that would override these limits. A register that is not found gives a critical warning.

# The same for WFLW.
_base_ = "sharing_300w.py"

runs = dict(
    alone=dict(config="../dvln/claims/wflw_alone.py"),
    compute=dict(config="../dvln/claims/wflw_shared.py"),
    samples=dict(config="../dvln/claims/wflw_shared.py"),
)
measure = "inter_ocular"
columns = {"_delete_": True, "Inter-ocular": "wflw/inter_ocular", "Failures": "wflw/failure_rate"}

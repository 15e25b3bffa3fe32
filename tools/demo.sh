#!/usr/bin/env bash
# Train, test and export on drawn faces, in the folder given. `make demo` runs this.
# DEMO_STEPS shortens the longest run. The demo fails if a model has learned too little.
set -euo pipefail

tools=$(cd "$(dirname "$0")" && pwd)
configs=$tools/../configs/dvln/demo
mkdir -p "$1"
cd "$1"

# Run a command with its whole output in demo.log, and only its progress or its failure on screen.
step() {
    echo "== $1"
    "${@:2}" 2>&1 | tee -a demo.log |
        sed -nuE "s/.* - Iter\(train\) (\[[^]]*\]).*(eta: [^ ]*).*/   ${FUNCNAME[1]} \1 \2/p" ||
        { tail -n 20 demo.log; exit 1; }
}

: > demo.log
step "Drawing faces with 68, 106 and 39 points" \
    python -c 'from mmdvln.datasets.synthetic import draw_dataset; draw_dataset("data", 600)'

tested() {
    step "Testing $1" python "$tools/test.py" "$configs/$1.py" --out "$1.json" "${@:2}"
    python - "$1.json" <<'EOF'
import json, sys

figures = json.load(open(sys.argv[1]))
names = [key.rpartition("/")[0] for key in figures if key.endswith("/mean_shape_box_diagonal")]
for name in names:
    error, guess = (figures[f"{name}/{key}box_diagonal"] for key in ("", "mean_shape_"))
    print(f"   {name}: error {error:.4f}; the mean shape's is {guess:.4f}")
    if not error < 0.75 * guess:
        sys.exit(f"{sys.argv[1]}: the model has learned too little")
for key in (key for key in figures if key.endswith("/side_accuracy")):
    print(f"   {key}: {figures[key]:.3f}")
sys.exit(None if names else f"{sys.argv[1]} holds no errors")
EOF
    cp "work_dirs/$1/test_faces.jpg" "$1.jpg"
}

two_markups() {
    local small=(--cfg-options codec.input_size=64 "train_cfg.max_iters=${DEMO_STEPS:-300}" train_dataloader.num_workers=0)
    step "Training DA-Net on the 68-point and 106-point faces" \
        python "$tools/train.py" "$configs/da_300w_sfl.py" --overwrite --no-validate "${small[@]}"
    tested da_300w_sfl "${small[@]}"
    step "Exporting" python "$tools/deploy.py" "$configs/da_300w_sfl.py" --out da_300w_sfl.onnx "${small[@]}"
}

profiles() {
    step "Training a DA-Net on profiles turned left" python "$tools/train.py" "$configs/da_profile_left.py" --overwrite
    step "Training its CD-Net" python "$tools/train.py" "$configs/cd_profile.py" --overwrite
    tested cd_profile
}

# Two runs with a core each finish sooner than each in turn with both.
export OMP_NUM_THREADS=1
trap 'kill 0' INT # A script's background jobs ignore Ctrl-C.
two_markups &
first=$!
profiles &
failed=0
wait $! || failed=1
wait $first || failed=1
[ $failed = 0 ]

step "Plotting the errors" python "$tools/plot_ced.py" work_dirs/{da_300w_sfl,cd_profile}/test_errors.json \
    --names DA-Net "DA-Net with CD-Net" --limit 0.1 --out ced.png
portrait=$(python -c 'import matplotlib; print(matplotlib.get_data_path())')/sample_data/grace_hopper.jpg
step "Finding a real face's landmarks with the shipped model" \
    mmdvln predict "$portrait" --out portrait.jsonl --draw portrait.jpg --overwrite

echo "In $1: da_300w_sfl.jpg, cd_profile.jpg, ced.png, portrait.jpg and da_300w_sfl.onnx"

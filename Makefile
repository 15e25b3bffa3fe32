PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
SHIPPED := configs/dvln/shipped
# Where `make fast`, `make accurate`, `make open` and the rest leave their files.
OUT ?= work_dirs/shipped
# How many photos are labelled at once.
JOBS ?= 2

.PHONY: install test test-slow test-all test-gpu lint demo fast accurate teacher labels open blendshapes detector

install: .venv/installed

.venv/installed: setup.py pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --upgrade pip
	$(BIN)/pip install -e ".[train,deploy,dev]"
	$(BIN)/mmdvln --version
	touch $@

# Two workers with a thread each. A file stays with one worker, so its fixtures are made once.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

test: install
	$(PYTEST) -m "not slow"

test-slow: install
	$(PYTEST) -m slow

test-all: install
	$(PYTEST)

# It fails without a GPU, since nothing has then been checked.
test-gpu: install
	@$(BIN)/python -c "import sys, torch; torch.cuda.is_available() or sys.exit( \
		'Found no GPU that torch can use, so CUDA, mixed precision and the graph were not checked.')"
	$(BIN)/pytest tests/engine/test_cuda.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: install
	PATH="$(BIN):$$PATH" bash tools/demo.sh work_dirs/demo

# `accurate` averages each face with its mirror image, so only `fast` takes one pass.
fast: PASSES := --one-pass

# MediaPipe brings an OpenCV wheel of its own, so it cannot share our environment.
teacher: .venv-mediapipe/installed

.venv-mediapipe/installed:
	$(PYTHON) -m venv .venv-mediapipe
	.venv-mediapipe/bin/pip install mediapipe==0.10.21
	touch $@

LABEL_MESHES = $(BIN)/mmdvln label -o $@ --jobs $(JOBS) \
	--weights data/face_landmarker.task --python .venv-mediapipe/bin/python

data/%.jsonl: | install teacher
	$(LABEL_MESHES) --max-faces 1 data/$*

data/open_images/train.jsonl: | install teacher
	$(LABEL_MESHES) --max-faces 4 $(@D)/people $(@D)/more_people

FIRST := work_dirs/open_first/first
# Each of two processes takes half of the batch.
TRAIN_TWO = $(BIN)/torchrun --standalone --nproc-per-node 2 tools/train.py

$(FIRST).onnx: | install data/fairface/train.jsonl data/open_images/train.jsonl
	$(TRAIN_TWO) $(SHIPPED)/open_first.py --resume
	$(BIN)/python tools/deploy.py $(SHIPPED)/open_first.py --int8 \
		--out $@ --weights-out $(FIRST).safetensors

LABEL_REST = $(BIN)/mmdvln label -o $@ --jobs $(JOBS) \
	--teacher mmdvln --weights $(FIRST).onnx --unless-in $(@D)/train.jsonl

data/fairface/rest.jsonl: | $(FIRST).onnx
	$(LABEL_REST) --max-faces 1 $(@D)/train

data/open_images/rest.jsonl: | $(FIRST).onnx
	$(LABEL_REST) --max-faces 4 $(@D)/people $(@D)/more_people

FALSE_FACES := work_dirs/open_first/false_faces

$(FALSE_FACES): | $(FIRST).onnx
	rm -rf $@.part
	$(BIN)/python tools/mine_false_faces.py -o $@.part --model $(FIRST).onnx \
		$(addprefix data/open_images/,dogs fish more_animals rooms things)
	mv $@.part $@

open: $(FALSE_FACES) data/fairface/rest.jsonl data/open_images/rest.jsonl
	$(TRAIN_TWO) $(SHIPPED)/open.py --resume
	$(BIN)/python tools/deploy.py $(SHIPPED)/open.py --int8 \
		--out $(OUT)/open.onnx --weights-out $(OUT)/open.safetensors

blendshapes: install data/fairface/train.jsonl
	$(BIN)/pip install ai-edge-litert==2.4.1
	$(BIN)/python tools/fit_blendshapes.py data/fairface/train.jsonl -o $(OUT)/blendshapes.npz

TEACHER := stages/teacher.safetensors

$(TEACHER): | install
	$(TRAIN_TWO) $(SHIPPED)/teacher.py --resume
	$(BIN)/python tools/deploy.py $(SHIPPED)/teacher.py \
		--out work_dirs/teacher/teacher.onnx --weights-out $@

# The last file that each teacher writes.
ZOO_LABELS := work_dirs/teacher/zoo_labels/fairface.npz
TEACHER_LABELS := work_dirs/teacher/labels/fairface.npz
TEACH = $(BIN)/python tools/teach.py --student $(SHIPPED)/fast_student.py --views 2 --out $(@D)

$(ZOO_LABELS): | data/fairface/rest.jsonl data/closed_eyes/train.jsonl
	$(TEACH) configs/dvln/da_300w_sfl_resnet18.py zoo/da_300w_sfl_resnet18.safetensors --tolerance 1

$(TEACHER_LABELS): | $(TEACHER) $(ZOO_LABELS)
	$(TEACH) $(SHIPPED)/teacher.py $(TEACHER) --with $(dir $(ZOO_LABELS))

labels: $(TEACHER_LABELS) $(FALSE_FACES)

# Run again after an interruption, and each step goes on from its last checkpoint.
fast accurate: install labels
	$(TRAIN_TWO) $(SHIPPED)/$@_student.py --resume
	$(BIN)/python tools/train.py $(SHIPPED)/$@.py --resume
	$(BIN)/python tools/deploy.py $(SHIPPED)/$@.py --int8 $(PASSES) \
		--out $(OUT)/$@.onnx --weights-out $(OUT)/$@.safetensors

LABEL_PHOTOS = $(BIN)/python tools/label_photos.py --jobs $(JOBS) -o $@

data/open_images/faces.csv: | install
	$(LABEL_PHOTOS) data/open_images

data/fairface/faces.csv: | install
	$(LABEL_PHOTOS) data/fairface/train --portraits

# The places that the first stage takes for faces.
work_dirs/detector_first/mined.csv: data/open_images/faces.csv data/fairface/faces.csv
	$(BIN)/python tools/train.py $(SHIPPED)/detector_first.py --resume
	$(BIN)/python tools/export_detector.py $(SHIPPED)/detector_first.py -o $(@D)/first.onnx
	$(LABEL_PHOTOS) data/open_images --mine $(@D)/first.onnx

detector: work_dirs/detector_first/mined.csv
	$(TRAIN_TWO) $(SHIPPED)/detector.py --resume
	$(BIN)/python tools/export_detector.py $(SHIPPED)/detector.py -o $(OUT)/detector.onnx

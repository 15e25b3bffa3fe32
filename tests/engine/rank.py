"""What each of two processes runs in test_distributed.py: ``rank.py FOLDER LAUNCHER``."""

import atexit
import json
import sys
from pathlib import Path

import torch
from mmengine.dist import get_rank
from mmpose.registry import DATASETS

from mmdvln.datasets.targets import collate_faces
from mmdvln.engine.launch import evaluate, train
from mmdvln.engine.runner import FaceRunner
from tests.running import quick, weights


def joined(name, folder, **options):
    return quick(name, folder / name, launcher=LAUNCHER, log_level="ERROR", **options)


def gradients(model, samples):
    """With batch statistics frozen, since each process has its own."""
    inner = getattr(model, "module", model).eval()
    inner.zero_grad()
    data = inner.data_preprocessor(collate_faces(samples), True)
    inner.parse_losses(model(**data, mode="loss"))[0].backward()
    return {name: w.grad.clone() for name, w in inner.named_parameters() if w.requires_grad}


def compare_gradients(folder):
    """The largest relative difference from one process, for each way to divide a batch."""
    config = joined("demo/da_300w_sfl", folder)
    runner = FaceRunner.from_cfg(config)
    dataset = DATASETS.build({**config.val_dataloader.dataset, "split": "train"})
    first, second = ([dataset[i] for i in some] for some in (range(4), range(-4, 0)))
    blank = [dataset[i] for i in range(4, 8)]
    for sample in blank:
        sample["data_samples"].gt_instance_labels.keypoint_weights.zero_()
    cases = {
        "mixed": (first[:3] + second[:1], first[3:] + second[1:]),
        "a markup each": (first, second),
        "no labels on one": (first[:2] + second[:2], blank),
        "one markup absent": (first, blank),
    }
    found = {}
    for name, halves in cases.items():
        shared = gradients(runner.model, halves[get_rank()])
        with runner.model.no_sync():
            alone = gradients(runner.model, halves[0] + halves[1])
        found[name] = max(
            float((shared[key] - value).norm() / (value.norm() + 1e-12))
            for key, value in alone.items()
        )
    return found


def stop_on_one_ranks_bad_label(folder):
    from mmdvln.datasets.transforms import PackFace

    pack, spoiled = PackFace.transform, []

    def spoil(self, results):
        if get_rank() == 1 and not spoiled:
            results["transformed_keypoints"][0, 0] = float("nan")
            spoiled.append(results["img_path"])
        return pack(self, results)

    PackFace.transform = spoil
    try:
        train(joined("cpu/tiny_300w", folder))
    except FloatingPointError as error:
        return {"message": str(error), "spoiled": spoiled}
    finally:
        PackFace.transform = pack


def checks(folder):
    found = {"gradients": compare_gradients(folder), "stop": stop_on_one_ranks_bad_label(folder)}
    train(joined("demo/da_profile_left", folder))
    config = joined("demo/cd_profile", folder, model__da_net=str(folder / "demo/da_profile_left"))
    config.test_dataloader.dataset.indices = 7  # which two ranks cannot share evenly
    torch.distributed.barrier()
    runner = train(config)
    torch.distributed.barrier()
    decision = {k: v.tolist() for k, v in weights(runner).items() if "decision.fc" in k}
    return {**found, "decision": decision, "figures": evaluate(config)}


def threads():
    return [name.read_text().strip() for name in Path("/proc/self/task").glob("*/comm")]


if __name__ == "__main__":
    FOLDER, LAUNCHER = Path(sys.argv[1]), sys.argv[2]

    @atexit.register  # The first to be registered runs last.
    def report():
        (FOLDER / f"rank{rank}.json").write_text(json.dumps(result | {"left": threads()}))

    result = checks(FOLDER) | {"threads": threads()}
    rank = get_rank()

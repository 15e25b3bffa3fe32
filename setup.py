"""Packaging. The base install needs no torch; the extras add training and export."""

from pathlib import Path

from setuptools import find_namespace_packages, find_packages, setup

RUNTIME = [
    "numpy>=1.24",
    "opencv-python>=4.9",  # the wheel that MMEngine asks for: two OpenCV wheels break each other
    "pillow>=11.3",  # the first whose wheels read AVIF
    "onnxruntime>=1.17",
    "tqdm",
    "filelock",
    "safetensors",
    "huggingface_hub",
    # The detector. We call into this release's library, and the marker lists its wheels.
    "yuface==2023.5.1; python_version < '3.12' and platform_python_implementation == 'CPython'"
    " and (sys_platform == 'linux' and platform_machine == 'x86_64'"
    " or sys_platform == 'win32' and platform_machine == 'AMD64')",
]
VIDEO = ["av>=16"]
HEIC = ["pillow-heif>=1.1"]
DATA = ["onnx>=1.14", "scipy>=1.10", "matplotlib>=3.6"]
TIMM = ["timm>=1.0"]
TRAIN = [
    "torch>=2.11",
    "torchvision",
    "mmpose==1.3.2",
    "mmengine==0.10.7",
    "mmcv-lite==2.1.0",  # full mmcv has no wheel for a current torch; mmdet 3.3 rejects 2.2
    "mmdet==3.3.0",  # mmpose.models imports it
    "chumpy==0.66",  # MMPose asks for it and never imports it; later releases fail to build
    "numpy<2",  # the xtcocotools wheel is built against NumPy 1
    "setuptools<81",  # MMEngine imports pkg_resources
]
DEPLOY = ["mmdeploy==1.3.1", "onnx>=1.17", "ml_dtypes"]
DEV = ["pytest", "hypothesis", "ruff", "mypy", "import-linter", "build", "psutil"]
DEV += ["selenium"]  # drives Chromium over the report of `mmdvln inspect`


setup(
    name="mmdvln",
    version="0.1.0",
    description="Face landmarks in any markup: DVLN on MMPose, with a fast CPU runtime",
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.10",  # docs/install.md has the versions that have run
    packages=[
        *find_packages(include=["mmdvln*"]),
        "mmdvln.configs",
        *(
            f"mmdvln.configs.{name}"
            for name in find_namespace_packages("configs", exclude=["*__pycache__"])
        ),
    ],
    package_dir={"mmdvln.configs": "configs"},
    package_data={
        "": ["*.json"],
        "mmdvln": ["py.typed"],
        "mmdvln.runtime": ["weights/*"],
        "mmdvln.models": ["weights/*"],
    },
    install_requires=RUNTIME,
    extras_require={
        "video": VIDEO,
        "heic": HEIC,
        "data": DATA,
        "all": VIDEO + HEIC + DATA,
        "timm": TIMM,
        "train": TRAIN + TIMM + DATA,
        "deploy": DEPLOY,
        "dev": DEV + VIDEO + HEIC + DATA,
    },
    entry_points={"console_scripts": ["mmdvln = mmdvln.cli:main"]},
)

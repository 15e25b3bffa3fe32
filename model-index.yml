Collections:
- Name: DVLN
  Paper:
    Title: Leveraging Intra and Inter-Dataset Variations for Robust Face Alignment
  README: configs/dvln/README.md
Models:
- Name: da_300w
  In Collection: DVLN
  Config: configs/dvln/da_300w.py
  Metadata:
    Input Size:
    - 160
    - 160
    Parameters: 2666084
    FLOPs: 180968128
    CPU time (ms): 1.13
    CPU time over fast: 3.0
    Batch Size: 128
    Iterations: 12000
    Training Time (min): 118
  Results:
  - Dataset: 300W
    Task: Face 2D Keypoint
    Metrics:
      NME common (inter-pupil): 4.15
      NME challenge (inter-pupil): 7.66
      NME full (inter-pupil): 4.84
      NME full (inter-ocular): 3.45
  Training Log: zoo/logs/da_300w.json
- Name: da_300w_sfl
  In Collection: DVLN
  Config: configs/dvln/da_300w_sfl.py
  Metadata:
    Input Size:
    - 160
    - 160
    Parameters: 2826360
    FLOPs: 180968128
    CPU time (ms): 1.1
    CPU time over fast: 3.0
    Batch Size: 128
    Iterations: 12000
    Training Time (min): 117
  Results:
  - Dataset: 300W
    Task: Face 2D Keypoint
    Metrics:
      NME common (inter-pupil): 4.0
      NME challenge (inter-pupil): 7.12
      NME full (inter-pupil): 4.61
      NME full (inter-ocular): 3.29
  Training Log: zoo/logs/da_300w_sfl.json
  Weights: zoo/da_300w_sfl.safetensors
- Name: da_300w_sfl_resnet18
  In Collection: DVLN
  Config: configs/dvln/da_300w_sfl_resnet18.py
  Metadata:
    Input Size:
    - 128
    - 128
    Parameters: 3559144
    FLOPs: 993896704
    CPU time (ms): 3.24
    CPU time over fast: 9.1
    Batch Size: 32
    Iterations: 12000
    Training Time (min): 68
  Results:
  - Dataset: 300W
    Task: Face 2D Keypoint
    Metrics:
      NME common (inter-pupil): 3.75
      NME challenge (inter-pupil): 6.71
      NME full (inter-pupil): 4.33
      NME full (inter-ocular): 3.09
  Training Log: zoo/logs/da_300w_sfl_resnet18.json
  Weights: zoo/da_300w_sfl_resnet18.safetensors

Collections:
- Name: DVLN
  Paper:
    Title: Leveraging Intra and Inter-Dataset Variations for Robust Face Alignment
  README: configs/dvln/README.md
Models:
- Name: cd_merl_one_sided
  In Collection: DVLN
  Config: configs/dvln/cd_merl_one_sided.py
  Metadata:
    Input Size:
    - 96
    - 96
    Parameters: 3421605
    FLOPs: 185594528
    CPU time (ms): 1.49
    CPU time over fast: 3.8
    Batch Size: 128
    Iterations: 300
    Training Time (min): 1
  Results:
  - Dataset: MERL-RAV
    Task: Face 2D Keypoint
    Metrics:
      NME profiles (box diagonal): 2.22
      NME exact labels (box diagonal): 1.91
  Training Log: zoo/logs/cd_merl_one_sided.json
- Name: cd_merl_profile
  In Collection: DVLN
  Config: configs/dvln/cd_merl_profile.py
  Metadata:
    Input Size:
    - 96
    - 96
    Parameters: 3489958
    FLOPs: 185730944
    CPU time (ms): 2.07
    CPU time over fast: 4.7
    Batch Size: 128
    Iterations: 300
    Training Time (min): 2
  Results:
  - Dataset: MERL-RAV
    Task: Face 2D Keypoint
    Metrics:
      NME profiles (box diagonal): 2.21
      NME exact labels (box diagonal): 1.93
  Training Log: zoo/logs/cd_merl_profile.json
  Weights: zoo/cd_merl_profile.safetensors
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
- Name: da_300w_sfl_mobilenetv2
  In Collection: DVLN
  Config: configs/dvln/da_300w_sfl_mobilenetv2.py
  Metadata:
    Input Size:
    - 128
    - 128
    Parameters: 2157608
    FLOPs: 320411904
    CPU time (ms): 2.27
    CPU time over fast: 6.2
    Batch Size: 32
    Iterations: 10000
    Training Time (min): 55
  Results:
  - Dataset: 300W
    Task: Face 2D Keypoint
    Metrics:
      NME common (inter-pupil): 3.99
      NME challenge (inter-pupil): 6.99
      NME full (inter-pupil): 4.58
      NME full (inter-ocular): 3.26
  Training Log: zoo/logs/da_300w_sfl_mobilenetv2.json
- Name: da_300w_sfl_resnet18
  In Collection: DVLN
  Config: configs/dvln/da_300w_sfl_resnet18.py
  Metadata:
    Input Size:
    - 128
    - 128
    Parameters: 3559144
    FLOPs: 993896704
    CPU time (ms): 4.69
    CPU time over fast: 9.9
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
- Name: da_merl_one_sided
  In Collection: DVLN
  Config: configs/dvln/da_merl_one_sided.py
  Metadata:
    Input Size:
    - 96
    - 96
    Parameters: 1811299
    FLOPs: 65204304
    CPU time (ms): 0.53
    CPU time over fast: 1.4
    Batch Size: 128
    Iterations: 5000
    Training Time (min): 19
  Results:
  - Dataset: MERL-RAV
    Task: Face 2D Keypoint
    Metrics:
      NME profiles (box diagonal): 2.03
      NME exact labels (box diagonal): 1.85
  Training Log: zoo/logs/da_merl_one_sided.json
- Name: da_merl_one_sided_left
  In Collection: DVLN
  Config: configs/dvln/da_merl_one_sided_left.py
  Metadata:
    Input Size:
    - 96
    - 96
    Parameters: 1811299
    FLOPs: 65204304
    CPU time (ms): 0.51
    CPU time over fast: 1.4
    Batch Size: 128
    Iterations: 5000
    Training Time (min): 21
  Results:
  - Dataset: MERL-RAV
    Task: Face 2D Keypoint
    Metrics:
      NME profiles (box diagonal): 19.37
      NME exact labels (box diagonal): 16.44
  Training Log: zoo/logs/da_merl_one_sided_left.json
- Name: da_merl_profile
  In Collection: DVLN
  Config: configs/dvln/da_merl_profile.py
  Metadata:
    Input Size:
    - 96
    - 96
    Parameters: 1879652
    FLOPs: 65272512
    CPU time (ms): 0.63
    CPU time over fast: 1.5
    Batch Size: 128
    Iterations: 5000
    Training Time (min): 19
  Results:
  - Dataset: MERL-RAV
    Task: Face 2D Keypoint
    Metrics:
      NME profiles (box diagonal): 2.07
      NME exact labels (box diagonal): 1.9
  Training Log: zoo/logs/da_merl_profile.json
- Name: da_merl_profile_left
  In Collection: DVLN
  Config: configs/dvln/da_merl_profile_left.py
  Metadata:
    Input Size:
    - 96
    - 96
    Parameters: 1879652
    FLOPs: 65272512
    CPU time (ms): 0.62
    CPU time over fast: 1.5
    Batch Size: 128
    Iterations: 5000
    Training Time (min): 19
  Results:
  - Dataset: MERL-RAV
    Task: Face 2D Keypoint
    Metrics:
      NME profiles (box diagonal): 19.47
      NME exact labels (box diagonal): 15.9
  Training Log: zoo/logs/da_merl_profile_left.json
  Weights: zoo/da_merl_profile_left.safetensors
- Name: rtmpose_300w
  In Collection: DVLN
  Config: configs/dvln/rtmpose_300w.py
  Metadata:
    Input Size:
    - 128
    - 128
    Parameters: 4190178
    FLOPs: 342045184
    CPU time (ms): 7.37
    CPU time over fast: 17.5
    Batch Size: 32
    Iterations: 6000
    Training Time (min): 52
  Results:
  - Dataset: 300W
    Task: Face 2D Keypoint
    Metrics:
      NME common (inter-pupil): 4.72
      NME challenge (inter-pupil): 8.53
      NME full (inter-pupil): 5.47
      NME full (inter-ocular): 3.9
  Training Log: zoo/logs/rtmpose_300w.json
- Name: rtmpose_300w_merl
  In Collection: DVLN
  Config: configs/dvln/rtmpose_300w_merl.py
  Metadata:
    Input Size:
    - 128
    - 128
    Parameters: 6031656
    FLOPs: 342045184
    CPU time (ms): 9.48
    CPU time over fast: 22.7
    Batch Size: 32
    Iterations: 6000
    Training Time (min): 58
  Results:
  - Dataset: 300W
    Task: Face 2D Keypoint
    Metrics:
      NME common (inter-pupil): 4.72
      NME challenge (inter-pupil): 8.29
      NME full (inter-pupil): 5.42
      NME full (inter-ocular): 3.87
  Training Log: zoo/logs/rtmpose_300w_merl.json

# da_merl_profile.py in a markup like Menpo's: 39 points on whichever side of the face is seen.
_base_ = "da_merl_profile.py"

# merl68's points for a face that looks to the image's left.
near_side = [16, 15, 14, 13, 12, 11, 10, 9, 8]  # the jaw, from the ear to the chin
near_side += [22, 23, 24, 25, 26, 42, 43, 44, 45, 46, 47]  # the brow and the eye
near_side += [27, 28, 29, 30, 33, 34, 35]  # the nose
near_side += [51, 52, 53, 54, 55, 56, 57, 62, 63, 64, 65, 66]  # the lips
merl39 = dict(
    name="merl39",
    num_points=39,
    flip=list(range(39)),  # Mirroring keeps the indices.
    profile=True,
    side_points=dict(
        top=list(range(9, 20)),
        bottom=list(range(27, 39)),
        front=list(range(20, 27)),
        back=list(range(9)),
    ),
)
model = dict(head=dict(markups=[merl39]))
profiles = dict(_base_.profiles, near_side=near_side, relabel=merl39)
train_dataloader = val_dataloader = test_dataloader = dict(dataset=dict(datasets=[profiles]))

# Where each labelled set goes. `about` is shown when its folder is missing.
w300 = dict(data_root="data/300w", about="300-W, with its folders afw, helen, lfpw and ibug.")
wflw = dict(data_root="data/wflw", about="WFLW, with its images and list_98pt files.")
merl = dict(data_root="data/merl_rav", about="MERL-RAV's labels with AFLW's photos.", hidden=True)
merl_aflw = dict(data_root="data/merl_aflw", about="All of MERL-RAV's labels, with AFLW's photos.")
scut = dict(data_root="data/scut86", about="SCUT-FBP5500, with its 86-point .pts files.")
helen = dict(data_root="data/helen194", about="HELEN's own 194-point labels; 300-W has its photos.")
cfp = dict(data_root="data/cfp", about="CFP, with its Data folder.")
# A box around five points is about half the face.
mtfl = dict(data_root="data/mtfl", about="MTFL, with training.txt.", markup="mtfl5", box_scale=2.1)

# The validation shares are the paper's: 1,200 of 6,679, and 460 of 2,300.
menpo = dict(data_root="data/menpo", about="Menpo 2017: images with 68-point and 39-point .pts.")
menpo_semifrontal = dict(menpo, markup="ibug68", val_fraction=0.18)
menpo_profile = dict(menpo, markup="menpo39", val_fraction=0.2)

# The paper's SFL and PFL were never released, so these take any set, in its own markup.
sfl = dict(
    data_root="data/sfl",
    about="A second set: MERL-RAV's labels with AFLW's photos, or any other, such as LaPa.",
    profile=False,
)
pfl = dict(
    data_root="data/pfl", about="Any second set of labelled profiles, such as CFP.", profile=True
)

# MultiMarkupHead: one heatmap network on COCO's 17 body points and AI Challenger's 14.
_base_ = "mmpose::body_2d_keypoint/topdown_heatmap/coco/td-hm_res50_8xb64-210e_coco-256x192.py"
custom_imports = dict(imports=["mmdvln.plugin"])

head = dict(type="MultiMarkupHead", head=_base_.model.head, markups=["coco", "aic"])
model = dict(head=dict(head, _delete_=True))

coco = dict(_base_.train_dataloader.dataset, pipeline=[])
aic = dict(
    type="AicDataset",
    data_root="data/aic/",
    ann_file="annotations/aic_train.json",
    data_prefix=dict(img="ai_challenger_keypoint_train_20170902/keypoint_train_images_20170902/"),
)
train_dataloader = dict(
    dataset=dict(
        _delete_=True,
        type="MultiMarkupDataset",
        datasets=[coco, aic],
        pipeline=_base_.train_pipeline,
    )
)

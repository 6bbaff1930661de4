"""Each layout, written here as its tool writes it, and read back."""

import base64
import io
import json
import pickle
import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image

from seg_core.datasets import archives, texts
from seg_core.datasets.benchmarks import VISTAS_NAMES
from seg_core.datasets.class_files import read_class_file
from seg_core.datasets.layouts import open_dataset
from seg_core.datasets.masks import mask_sample
from seg_core.datasets.taxonomy import CAMVID, CITYSCAPES, ROMB, Taxonomy, canonical, same_name
from seg_core.errors import SegError
from seg_core.recordings.images import read_ids

# One scene in every format: a floor with a pallet on it, under an empty top half.
NAMES = ("floor", "pallet", "background")
TRUTH = np.full((4, 8), 2, np.uint8)
TRUTH[2:], TRUTH[2:3, 2:4] = 0, 1
FLOOR, PALLET = [[0, 2], [8, 2], [8, 4], [0, 4]], [[2, 2], [4, 2], [4, 3], [2, 3]]
PHOTO = Image.new("RGB", (8, 4))
YOLO = "1 .25 .5 .5 .5 .5 .75 .25 .75\n0 0 .5 1 .5 1 1 0 1\n"
IDS = (TRUTH + 1) % 3
PALETTE = np.array([(0, 0, 0), (128, 0, 0), (0, 128, 0)], np.uint8)
CLASSES = "background\nfloor\npallet\n"
LABELMAP = "# label:color_rgb:parts:actions\nbackground:0,0,0::\nfloor:128,0,0::\npallet:0,128,0::\n"
DATA_YAML = "train: train/images\nnames: [floor, pallet]"


def write(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            content = Image.fromarray(content)
        if isinstance(content, Image.Image):
            content.save(path)
        else:
            content = json.dumps(content) if isinstance(content, dict) else content
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def paletted(ids, palette):
    picture = Image.frombytes("P", ids.shape[::-1], ids.astype(np.uint8).tobytes())
    picture.putpalette(np.ravel(palette).tolist())
    return picture


def coco(name="a.jpg", floor=None, size=(8, 4), **changes):
    annotations = [
        {"id": 1, "image_id": 5, "category_id": 7, "segmentation": [np.ravel(PALLET).tolist()]},
        {"id": 2, "image_id": 5, "category_id": 3, "segmentation": [np.ravel(FLOOR).tolist()], **(floor or {})},
    ]
    images = [{"id": 5, "file_name": name, "width": size[0], "height": size[1]}]
    categories = [{"id": 7, "name": "pallet"}, {"id": 3, "name": "floor", "supercategory": "site"}]
    return {"images": images, "annotations": annotations, "categories": categories, **changes}


def labelme(*more, name="a.jpg"):
    shapes = [{"label": "pallet", "points": PALLET, "shape_type": "polygon"}, {"label": "floor", "points": FLOOR}]
    return {"shapes": [*shapes, *more], "imagePath": name, "imageWidth": 8, "imageHeight": 4, "imageData": None}


def yolo(label=YOLO, config=DATA_YAML):
    return {"data.yaml": config, "train/images/a.jpg": PHOTO, "train/labels/a.txt": label}


def masks(label=IDS, classes=CLASSES):
    return {"images/a.jpg": PHOTO, "masks/a.png": label, "classes.txt": classes}


def only_mask(dataset):
    (samples,) = dataset.splits.values()
    (sample,) = samples
    return pickle.loads(pickle.dumps(sample)).read()[1]


CVAT = {
    "labelmap.txt": LABELMAP,
    "ImageSets/Segmentation/default.txt": "day 1/a.b\r\n",
    "JPEGImages/day 1/a.b.PNG": PHOTO,
    "SegmentationClass/day 1/a.b.png": PALETTE[IDS],
    "SegmentationObject/day 1/a.b.png": PALETTE[TRUTH],
}
ROBOFLOW_PROJECT = {"id": 0, "name": "site", "supercategory": "none"}
EXPORTS = {
    "yolo": ("train", yolo()),
    "yolo from roboflow": ("train", yolo(config="train: ../train/images\nnc: 2\nnames: ['floor', 'pallet']")),
    "yolo from windows": ("train", yolo(
        "\ufeff" + YOLO.replace("\n", "\r\n\r\n").replace(" ", "\t"),
        "\ufeffpath: C:\\sets\r\ntrain: C:\\sets\\train\\images\r\ntest:\r\nnames: [floor, pallet]",
    )),
    "yolo by kind": ("val", {
        "site.yml": "path: ../datasets/site\nval: images/val\nnames: {1: pallet, 0: floor}",
        "images/val/A.JPG": PHOTO, "labels/val/a.TXT": YOLO.replace(" ", ", "), "images/val/._A.JPG": "clutter",
    }),
    "yolo from a list": ("train", yolo(config="train: train.txt\nnames: [floor, pallet]") | {
        "train.txt": "data/train/images/a.jpg\n", "train/images/unlisted.jpg": PHOTO,
    }),
    "yolo without yaml": ("all", {"images/a.jpg": PHOTO, "labels/a.txt": YOLO, "classes.txt": "floor\npallet"}),
    "id masks": ("all", masks()),
    "16-bit masks": ("all", masks(IDS.astype(np.uint16))),
    "ids saved as RGB": ("all", masks(np.dstack([IDS] * 3))),
    "palette masks": ("all", masks(paletted(IDS, PALETTE[::-1]))),
    "renumbered palette": ("all", masks(paletted(2 - IDS, PALETTE[::-1]), LABELMAP)),
    "grey levels": ("all", masks(IDS * 100, "0 background\n100 floor\n200 pallet")),
    "grey colours": ("all", masks(IDS * 100, "0 0 0 background\n100 100 100 floor\n200 200 200 pallet")),
    "masks by kind": ("val", {"Images/Valid/a.jpg": PHOTO, "Labels/Valid/a_mask.png": IDS, "CLASSES.TXT": CLASSES}),
    "masks beside": ("val", {"val/a.jpg": PHOTO, "val_labels/a_L.png": PALETTE[IDS], "labelmap.txt": LABELMAP}),
    "roboflow masks": ("val", {
        "valid/a.rf.1.jpg": PHOTO, "valid/a.rf.1_mask.png": IDS,
        "valid/_classes.csv": "Pixel Value, Class\n0, background\n1, floor\n2, pallet",
    }),
    "cvat": ("all", CVAT),
    "coco": ("val", {
        "annotations/instances_val2017.json": coco(), "annotations/captions_val2017.json": {"images": []},
        "val2017/a.jpg": PHOTO, "a.jpg": PHOTO.resize((3, 3)),
    }),
    "coco from roboflow": ("val", {
        "valid/_annotations.coco.json": coco(categories=[ROBOFLOW_PROJECT, *coco()["categories"]]),
        "valid/a.jpg": PHOTO,
    }),
    "coco from windows": ("all", {
        "result.json": json.dumps(coco("D:\\site\\a.jpg")).encode("utf-16"), "images/a.jpg": PHOTO,
    }),
    "coco crowd": ("all", {
        "a.json": coco(floor={"iscrowd": 1, "segmentation": {"size": [4, 8], "counts": [2] * 16}}), "a.jpg": PHOTO,
    }),
    "labelme": ("all", {"a.json": labelme(name="before renaming.jpg"), "a.jpg": PHOTO}),
    "labelme apart": ("train", {
        "train/labels/a.json": labelme(name="..\\images\\a.jpg"), "train/images/a.jpg": PHOTO,
    }),
}  # fmt: skip


@pytest.mark.parametrize("export", EXPORTS)
def test_every_export_gives_the_same_mask(tmp_path, export):
    split, files = EXPORTS[export]
    dataset = open_dataset(write(tmp_path, files))
    assert (dataset.classes.names, list(dataset.splits)) == (NAMES, [split])
    assert np.array_equal(only_mask(dataset), TRUTH)
    dataset = open_dataset(tmp_path, "unknown")
    assert dataset.classes.names == NAMES[:2]
    assert np.array_equal(only_mask(dataset), np.where(TRUTH == 2, 255, TRUTH))


@pytest.mark.parametrize("export", ["cvat", "yolo from roboflow", "labelme apart"])
@pytest.mark.parametrize("separator", ["/", "\\"])
def test_a_zip_is_read_like_its_folder(tmp_path, export, separator):
    write(tmp_path / "task", EXPORTS[export][1])
    with zipfile.ZipFile(tmp_path / "task.ZIP", "w") as archive:
        archive.writestr("__MACOSX/task/._a.png", "clutter")
        for name in EXPORTS[export][1]:
            archive.writestr(f"task/{name}".replace("/", separator), (tmp_path / "task" / name).read_bytes())
    shutil.rmtree(tmp_path / "task")
    assert np.array_equal(only_mask(open_dataset(tmp_path / "task.ZIP")), TRUTH)


def test_the_file_that_is_given_decides(tmp_path):
    write(tmp_path, yolo() | {"labels.json": coco("train/images/a.jpg")})
    assert [open_dataset(tmp_path / name).layout for name in ("data.yaml", "labels.json")] == ["YOLO", "COCO"]


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [("../a.txt", 1, "outside"), ("C:\\a.txt", 1, "outside"), ("/a.txt", 1, "outside"), ("a", 10**6, "over the limit")],
)
def test_an_unsafe_zip_is_refused(tmp_path, monkeypatch, name, size, message):
    monkeypatch.setattr(archives, "_ALWAYS_ALLOWED_BYTES", 1000)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, bytes(size))
    with pytest.raises(SegError, match=rf"a\.zip.*{message}"):
        open_dataset(tmp_path / "a.zip")


def test_a_huge_json_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(texts, "MAX_JSON_BYTES", 100)
    with pytest.raises(SegError, match=r"a\.json is over the limit"):
        open_dataset(write(tmp_path, {"a.json": coco(), "a.jpg": PHOTO}))


def test_a_download_script_is_not_run(tmp_path):
    write(tmp_path, {"data.yaml": f"{DATA_YAML}\ndownload: touch {tmp_path / 'ran'}"})
    with pytest.raises(SegError, match="'train/images', which is not in"):
        open_dataset(tmp_path)
    assert not (tmp_path / "ran").exists()


def with_photo(document):
    return {"a.json": document, "a.jpg": PHOTO}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.jpg": PHOTO}, "known layout"),
        (yolo("0 .5 .5 .2 .2"), "only boxes"),
        (yolo(""), "no labels"),
        (yolo(YOLO + "2 0 0 1 0 1 1"), r"a\.txt, line 3 has class 2"),
        (yolo("0 0 0 8 0 8 4"), r"a\.txt, line 1.*Divide"),
        (yolo("0 0 0 nan 0 1 1"), r"a\.txt, line 1"),
        (yolo("0 0 0 1 0 1 1 .9"), r"a\.txt, line 1 has 7 coordinates"),
        (yolo("0 0,1 0,1 0,9 0,1 0,9 0,9"), "decimal commas"),
        (yolo("floor 0 0 1 0 1 1"), r"a\.txt, line 1: cannot read"),
        (yolo(config=DATA_YAML + "\nnc: 3"), "nc: 3 but 2 names"),
        (yolo(config=DATA_YAML + "\nkpt_shape: [2, 2]"), "key points"),
        (yolo(config="train: train/images"), r"data\.yaml needs its classes"),
        (yolo() | {"train/images/a.png": PHOTO}, "share one name"),
        ({"data.yaml": DATA_YAML, "train/images/a.jpg": PHOTO}, "has a label file"),
        ({"images/a.jpg": PHOTO, "masks/a.png": IDS}, r"Add .*classes\.txt"),
        (masks() | {"images/b.jpg": PHOTO}, r"b\.jpg has no label"),
        (masks(IDS + 1), r"a\.png holds the ids \[3\]"),
        (masks(IDS.astype(np.uint16) + 256), r"a\.png holds the id 258"),
        (masks(IDS[:2]), r"a\.png is \(8, 2\).*must match"),
        (masks(PALETTE[IDS]), r"a\.png holds colours.*label_colors\.txt"),
        (masks(PALETTE[IDS] + 1, LABELMAP), r"a\.png holds 3 unlisted colours"),
        (masks(IDS // 2 * 255, "background\nfloor"), r"a\.png holds 255 but no 1"),
        (masks(b"\x89PNG\r\n\x1a\n"), r"a\.png.*damaged"),
        (masks(classes="0 floor\n0 pallet"), "line 2: id 0 is listed twice"),
        (masks(classes="floor\n1 pallet"), "line 2: cannot read"),
        (masks(classes="1 2 3\tfloor\tchecked"), "line 1: cannot read"),
        (with_photo(labelme({"label": None, "points": FLOOR})), r"a\.json.*has no name"),
        (masks(classes="1 2 3 floor\n1 2 3 pallet"), "line 2.*colour of its own"),
        (masks(classes="\n".join(f"c{index}x" for index in range(255))), "255 classes"),
        ({"images/a.jpg": PHOTO, "masks/a.jpg": IDS, "classes.txt": CLASSES}, "must be PNG"),
        ({name: CVAT[name] for name in CVAT if "JPEG" not in name}, "Save images"),
        (with_photo('{"images": ['), r"a\.json is not valid JSON"),
        (with_photo("[" * 200_000), r"a\.json is not valid JSON"),
        (with_photo(coco("b.jpg")), r"a\.json names 'b\.jpg'"),
        (with_photo(coco(size=(4, 8))), r"a\.json is \(4, 8\).*EXIF"),
        (with_photo(coco(floor={"category_id": 9})), "annotation 2: its category_id 9"),
        (with_photo(coco(floor={"segmentation": [[1, 2, 3]]})), "annotation 2: each corner"),
        (with_photo(coco(floor={"segmentation": []})), "annotation 2: 'bbox' is missing"),
        (with_photo(coco(floor={"segmentation": {"size": [4, 8], "counts": [3]}})), "does not add up"),
        (with_photo(coco(floor={"segmentation": {"size": [1, 3], "counts": [3]}})), "have the sizes"),
        (with_photo(coco(floor={"segmentation": {"size": [4, 8], "counts": "o" * 99}})), "damaged"),
        (with_photo(coco()) | {"b.json": coco()}, "Give the one to use"),
        (with_photo(labelme({"label": "x", "points": FLOOR, "shape_type": "cuboid"})), r"a\.json.*'cuboid'"),
        (with_photo(labelme()) | {"b.json": "{"}, r"b\.json is not valid JSON"),
    ],
)
def test_a_fault_is_named(tmp_path, files, message):
    with pytest.raises(SegError, match=message):
        only_mask(open_dataset(write(tmp_path, files)))


@pytest.mark.parametrize(
    "files",
    [
        yolo(config=DATA_YAML + "\nval: ../valid/images"),
        {"train/images/a.jpg": PHOTO, "train/masks/a.png": IDS, "valid/images/a.jpg": PHOTO, "classes.txt": CLASSES},
        {"train/a.json": coco(), "train/a.jpg": PHOTO, "valid/a.json": "{"},
        {"train/a.json": labelme(), "train/a.jpg": PHOTO, "valid/a.json": "{"},
    ],
)
def test_a_faulty_split_blocks_only_itself(tmp_path, files):
    dataset = open_dataset(write(tmp_path, files))
    assert np.array_equal(dataset.split("training")[0].read()[1], TRUTH)
    assert "val" in dataset.splits
    with pytest.raises(SegError, match="valid"):
        dataset.split("valid")
    with pytest.raises(SegError, match=r"no split 'test'\. Its splits are: train, val"):
        dataset.split("test")


def test_opening_decodes_no_picture(tmp_path):
    (sample,) = open_dataset(write(tmp_path, yolo() | {"train/images/a.jpg": "damaged"})).split("train")
    with pytest.raises(SegError, match=r"a\.jpg"):
        sample.read()


@pytest.mark.parametrize(
    "files",
    [
        yolo(YOLO + "1 .75 .5 .5 .5"),
        with_photo(coco(annotations=[*coco()["annotations"], {"image_id": 5, "category_id": 7, "bbox": [4, 1, 4, 2]}])),
        with_photo(labelme({"label": "pallet", "points": [[8, 3], [4, 1]], "shape_type": "rectangle"})),
    ],
)
def test_a_box_is_unknown_unless_outlined(tmp_path, files):
    dataset, expected = open_dataset(write(tmp_path, files)), TRUTH.copy()
    expected[1, 4:] = 255
    assert np.array_equal(only_mask(dataset), expected)
    assert "1 of 3 shapes are plain boxes" in dataset.notes[0]
    shape = next(iter(dataset.splits.values()))[0].shapes((8, 4))[-1]
    assert (shape.class_id, shape.is_box) == (1, True)
    assert sorted(shape.points.tolist()) == [[4, 1], [4, 3], [8, 1], [8, 3]]


def test_yolo_pictures_without_labels_are_empty(tmp_path):
    more = {"train/images/b.jpg": PHOTO, "train/images/c.jpg": PHOTO, "train/labels/c.txt": ""}
    dataset = open_dataset(write(tmp_path, yolo() | more))
    assert [(sample.read()[1] == 2).all() for sample in dataset.split("train")] == [False, True, True]
    assert "1 pictures, such as" in dataset.notes[0]


def test_labels_follow_the_upright_photo(tmp_path):
    exif, stored = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    Image.new("RGB", (4, 8)).save(stored, "JPEG", exif=exif)
    assert np.array_equal(
        only_mask(open_dataset(write(tmp_path, yolo() | {"train/images/a.jpg": stored.getvalue()}))), TRUTH
    )


def test_labelmes_other_shapes(tmp_path):
    painted = io.BytesIO()
    Image.fromarray(np.array([[1, 1, 0], [0, 1, 1]], np.uint8)).save(painted, "PNG")
    document = labelme(
        {
            "label": "Pallets",
            "shape_type": "mask",
            "points": [[6, 0], [8, 1]],
            "mask": base64.b64encode(painted.getvalue()).decode(),
        },
        {"label": "__ignore__", "shape_type": "circle", "points": [[1, 1], [1, 2]]},
        {"label": "cable", "shape_type": "line", "points": [[0, 0], [8, 4]]},
    )
    dataset, expected = open_dataset(write(tmp_path, with_photo(document) | {"b.jpg": PHOTO})), TRUTH.copy()
    expected[:2, :2], expected[0, 6:], expected[1, 7] = 255, 1, 1
    assert dataset.classes.names == NAMES
    assert np.array_equal(only_mask(dataset), expected)
    for text in ("'Pallets' and 'pallet'", "b.jpg", "1 points and lines"):
        assert text in " ".join(dataset.notes)


def test_given_names_replace_a_class_file(tmp_path):
    dataset = open_dataset(write(tmp_path, masks()), names=["sky", "road", "void"])
    assert dataset.classes.names == ("sky", "road")
    assert np.array_equal(only_mask(dataset), np.where(IDS == 2, 255, IDS))


def test_a_plain_mask(tmp_path):
    write(tmp_path, {"a.jpg": PHOTO, "a.png": TRUTH * 127 + 1})
    assert np.array_equal(mask_sample(tmp_path / "a.jpg", tmp_path / "a.png", 129).read()[1], TRUTH * 127 + 1)
    with pytest.raises(SegError, match=r"a\.png holds the ids \[128\]"):
        mask_sample(tmp_path / "a.jpg", tmp_path / "a.png", 128).read()


@pytest.mark.parametrize(
    ("text", "coloured"),
    [
        ("\ufefflane 1\r\n\r\npallet truck \r\n", False),
        ("__ignore__\nlane 1\npallet truck", False),
        ('id;name\n1;"pallet truck"\n0;lane 1\n;\n', False),
        ("Class\nlane 1\npallet truck", False),
        ("0: lane 1\n1: pallet truck", False),
        ("name,id\nlane 1,0\npallet truck,1", False),
        ("1 2 3\tlane 1\n4 5 6\t\tpallet truck", True),
        ("name,r,g,b\nlane 1, 1, 2, 3\npallet truck, 4, 5, 6", True),
        ("0,lane 1,1,2,3\n1,pallet truck,4,5,6", True),
        ("lane 1:1,2,3::\npallet truck:4,5,6:fork:", True),
    ],
)
def test_class_files(tmp_path, text, coloured):
    listed = read_class_file(write(tmp_path, {"a.txt": text}) / "a.txt")
    assert listed.names == {0: "lane 1", 1: "pallet truck"}
    assert listed.colours == ({(1, 2, 3): 0, (4, 5, 6): 1} if coloured else {})


def row(*ids):
    return np.array([ids], np.uint8)


def test_cityscapes_agrees_with_its_own_scripts(tmp_path):
    labels = [label for label in pytest.importorskip("cityscapesscripts.helpers.labels").labels if label.id >= 0]
    raw = row(*(label.id for label in labels))
    files = {
        "leftImg8bit/val/ulm/ulm_0_1_leftImg8bit.png": raw,
        "leftImg8bit/test/bonn/bonn_0_1_leftImg8bit.png": raw,
        "gtFine/val/ulm/ulm_0_1_gtFine_color.png": raw * 0,
        "gtFine/val/ulm/ulm_0_1_gtFine_labelIds.png": raw,
    }
    assert only_mask(open_dataset(write(tmp_path, files))).tolist() == [[label.trainId for label in labels]]
    scored = [(label.name.replace(" ", "_"), label.color) for label in labels if label.trainId != 255]
    assert list(zip(CITYSCAPES.names, CITYSCAPES.colours, strict=True)) == scored


@pytest.mark.parametrize("release", ["", "v1.2/"])
def test_vistas(tmp_path, release):
    ids = row(12, 19, 45, 64, 65)
    files = {"validation/images/k.jpg": ids, f"validation/{release}labels/k.png": paletted(ids, [9] * 768)}
    config = {} if release else {"config.json": {"labels": [{}] * 66}}
    mask = only_mask(open_dataset(write(tmp_path, files | config | {"testing/images/t.jpg": ids})))[0]
    assert [VISTAS_NAMES[class_id] for class_id in mask[:4]] == ["rail-track", "person", "pole", "ego-vehicle"]
    assert mask[4] == 255


def test_ade20k(tmp_path):
    listing = "Idx\tRatio\tTrain\tVal\tName\n" + "".join(f"{i} \t0.1\t5\t1\tthing {i}, item\n" for i in range(1, 151))
    ids = row(0, 1, 150)
    files = {"objectInfo150.txt": listing, "images/training/a.jpg": ids, "annotations/training/a.png": ids}
    write(tmp_path / "ADEChallengeData2016", files)
    dataset = open_dataset(tmp_path)
    assert (only_mask(dataset).tolist(), dataset.classes.names[149]) == ([[255, 0, 149]], "thing_150")


def test_railsem19(tmp_path):
    for index in range(20):
        write(
            tmp_path,
            dict.fromkeys([f"jpgs/rs19_val/rs{index:05}.jpg", f"uint8/rs19_val/rs{index:05}.png"], row(17, 255)),
        )
    dataset = open_dataset(tmp_path)
    assert ([s.image.stem for s in dataset.split("val")], len(dataset.split("train"))) == (["rs00018", "rs00019"], 18)
    assert (dataset.split("val")[0].read()[1].tolist(), dataset.classes.names[17]) == ([[17, 255]], "rail-raised")


def test_the_original_camvid_splits_as_segnet_does(tmp_path, data):
    segnet = {name: [s.image.stem for s in samples] for name, samples in open_dataset(data / "camvid").splits.items()}
    for stem in (stem for stems in segnet.values() for stem in stems):
        write(tmp_path, {f"701_StillsRaw_full/{stem}.png": "", f"LabeledApproved_full/{stem}_L.png": ""})
    assert {name: [s.image.stem for s in samples] for name, samples in open_dataset(tmp_path).splits.items()} == segnet


@pytest.mark.parametrize("split", ["train", "val"])
def test_the_original_camvid_colours_group_as_segnet_does(data, split):
    for sample in open_dataset(data / "camvid-960").split(split):
        ids = sample.read()[1][::2, ::2]
        assert np.mean(np.minimum(ids, 11) == read_ids(data / f"camvid/{split}annot/{sample.image.name}")) > 0.98


def test_a_real_export_with_boxes_and_a_stray_class(data):
    dataset = open_dataset(data / "warehouse/ground-pallet")
    assert dataset.classes.names == ("3", "ground", "pallet", "background")
    assert {name: len(samples) for name, samples in dataset.splits.items()} == {"train": 53, "val": 32}
    assert "175 of 754" in dataset.notes[0]
    assert "rectangles written as polygons" in open_dataset(data / "warehouse/boxes").notes[0]


def test_names_match_by_meaning():
    alike = {"Pallets": "pallet", "PalletTruck": "pallet-trucks", "floor": "Ground", "People": "pedestrians"}
    assert all(same_name(*pair) for pair in (alike | {"buses": "bus", "boxes": "box"}).items())
    unlike = {"forklift": "vehicle", "road": "floor", "rail": "rail-track", "3": "4", "?": "!", "地面": "托盘"}
    assert not any(same_name(*pair) for pair in unlike.items())
    for names in (CAMVID.names, CITYSCAPES.names, ROMB.names, VISTAS_NAMES):
        assert len(set(map(canonical, names))) == len(names)


def test_colours_are_kept_or_set_apart():
    assert Taxonomy.from_names(["x", "Roads"]).colours[1] == CAMVID.colours[CAMVID.id_of("road")]
    colours = np.array(Taxonomy.from_names(VISTAS_NAMES).colours)
    assert np.linalg.norm(colours[:, None] - colours, axis=2)[np.triu_indices(len(colours), 1)].min() > 45
    assert len(set(Taxonomy.from_names(map(str, range(255))).colours)) == 255

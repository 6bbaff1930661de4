import numpy as np
from PIL import Image, ImageDraw


def write_cones(root, background, seed):
    """A YOLO export without splits: five recordings of an orange cone in front of `background`."""
    rng, (height, width) = np.random.default_rng(seed), background.shape[:2]
    for folder in ("images", "labels"):
        (root / folder).mkdir(parents=True)
    (root / "data.yaml").write_text("train: images\nnames: [Cone]\n")
    for index in range(10):
        corners = rng.uniform([0.25, 0.5], [0.75, 0.7]) + np.array([[0, -0.3], [0.18, 0.25], [-0.18, 0.25]])
        picture = Image.fromarray(np.roll(background, index * width // 10, axis=1))
        ImageDraw.Draw(picture).polygon((corners * [width, height]).ravel().tolist(), (255, 110, 0))
        picture.save(root / f"images/{'abcde'[index // 2]}_{index}.jpg")
        (root / f"labels/{'abcde'[index // 2]}_{index}.txt").write_text(" ".join(map(str, [0, *corners.ravel()])))
    return root

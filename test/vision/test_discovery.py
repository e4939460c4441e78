"""On drawn scenes: a hand goes to a square and takes it to the middle, past a bystander."""

from contextlib import closing

import cv2
import numpy as np
import pytest

from otil_ros.errors import OtilError
from otil_ros.robot.layout import Layout
from otil_ros.robot.spec import Robot
from otil_ros.vision.album import Album
from otil_ros.vision.backbone import Backbone
from otil_ros.vision.detector import to_pixels
from otil_ros.vision.encoder import Encoder
from otil_ros.vision.fitting import fit_encoder
from otil_ros.vision.screen import Screen

BLUE, PINK = (40, 90, 200), (210, 60, 160)


def drawn(hand, square, bystander, colour):
    frame = np.full((120, 320, 3), (190, 180, 160), np.uint8)
    hand, square, bystander = (np.rint(each).astype(int) for each in (hand, square, bystander))
    cv2.circle(frame, (hand + np.array([14, 6])).tolist(), 9, (110, 104, 93), -1)  # Its shadow.
    cv2.circle(frame, (hand - [0, 18]).tolist(), 8, (230, 190, 30), -1)
    cv2.circle(frame, bystander.tolist(), 12, colour, -1)
    cv2.rectangle(frame, (square - 8).tolist(), (square + 8).tolist(), BLUE, -1)
    return frame


def fitted(colour=PINK, count=8, **keys):
    """The encoder, and where the square and the bystander were in its samples."""
    state = [
        {"topic": "hand", "type": "std_msgs/msg/Float64MultiArray", "size": 2},
        {"topic": "image", "type": "sensor_msgs/msg/Image", **keys},
    ]
    layout = Layout(
        Robot.model_validate({"name": "drawn", "rate": 10, "horizon": 3, "state": state})
    )
    rng, states, truth = np.random.default_rng(0), [], []
    with closing(Album()) as album:
        read = album.reader("image")
        for demo in range(count):
            start, bystander = rng.uniform([[30, 40], [240, 30]], [[110, 100], [300, 100]])
            start, bystander = (start, bystander) if demo else np.array([[60, 70], [270, 60]])
            rows = []
            for time in np.linspace(0, 2.5, 20):
                square = start + ([170, 70] - start) * np.clip(time - 1, 0, 1)
                hand = square + ([160, 28] - square) * max(1 - time, 0)
                rows.append([*hand / 100, *read(drawn(hand, square, bystander, colour))])
                truth.append([square, bystander])
            states.append(np.array(rows))
        return fit_encoder(layout, album, states, [s[:, :0] for s in states]), np.array(truth)


def misses(encoder, truth):
    """In pixels, for each sample of the one keypoint."""
    record = encoder.views["image"].record
    assert record.keypoints.shape[1] == 1
    found = np.column_stack(to_pixels(*record.keypoints[:, 0, :2].T, (120, 320)))
    return np.linalg.norm(found - truth[record.rows], axis=1)


@pytest.mark.parametrize("count", [1, 8])
def test_it_follows_the_object_and_not_the_hand_its_shadow_or_a_bystander(count):
    encoder, truth = fitted(count=count)
    assert misses(encoder, truth[:, 0]).max() < 1.5
    assert encoder.views["image"].backbone is None


def test_a_user_may_point_at_another():
    encoder, truth = fitted(look_at=[[272, 58]])
    assert misses(encoder, truth[:, 1]).max() < 1.5
    for place, why in (([10, 10], "nothing there stands out"), ([400, 5], "320 x 120 pixels")):
        with pytest.raises(OtilError, match=why):
            fitted(count=1, look_at=[place])


def test_the_same_demos_give_the_same_bytes_and_damage_is_noticed():
    data = fitted(count=2)[0].to_bytes()
    assert data == fitted(count=2)[0].to_bytes() == Encoder.from_bytes(data).to_bytes()
    with pytest.raises(OtilError, match="the encoder is damaged"):
        Encoder.from_bytes(data[:-9] + bytes([data[-9] ^ 1]) + data[-8:])


def test_a_backbone_tells_the_object_from_a_larger_one_of_its_colour():
    try:
        Backbone.named("timm/resnet18.a1_in1k")
    except OtilError as error:
        pytest.skip(f"the model hub cannot be used: {error}")
    encoder, truth = fitted(BLUE)
    assert misses(encoder, truth[:, 0]).max() < 1.5
    stored = Encoder.from_bytes(encoder.to_bytes()).views["image"]
    assert not stored.locate(drawn([160, 28], [-50, 0], [90, 80], BLUE)).any()


def test_a_folder_with_no_model_is_refused(tmp_path):
    pytest.importorskip("huggingface_hub")
    with pytest.raises(OtilError, match="cannot be used"):
        Backbone.named(str(tmp_path))


def test_a_screen_gives_a_sprite_its_place_and_its_step():
    frames = np.zeros((120, 64, 64, 3), np.uint8)
    frames[:, :4] = 255
    for at, frame in enumerate(frames):
        frame[30:32, (x := abs(at % 100 - 50)) : x + 2] = 255
    screen = Screen.from_bytes(Screen.fit(frames).to_bytes())
    x, y, size, step, _ = screen.encode(frames[:11])[-1, -5:]
    assert np.allclose([x, y, size, step], np.array([9, -1, 2, -1]) / 64)
    with pytest.raises(OtilError, match="shape"):
        screen.encode(frames[:1, :32])

import io
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image

from teachcam import UserError
from teachcam.boxes import Box
from teachcam.dataset import read_dataset
from teachcam.dataset.formats import voc
from teachcam.dataset.split import split
from teachcam.dataset.yolo_layout import stage
from teachcam.pictures import files_under, inspect_picture, passed_over, read_picture, read_shrunk, upright_size
from tests.pictures import CASES
from tests.support import blotches, link, put


def rectangle(background, inside, dtype, channels=()):
    samples = np.full((60, 100, *channels), background, dtype)
    samples[10:40, 20:60] = inside
    return samples


def contrast(picture):
    return picture[25, 40].mean() - picture[50, 80].mean()


def jpeg(**options):
    noise = np.random.default_rng(0).integers(0, 40, (240, 320, 3), np.uint8)
    buffer = io.BytesIO()
    Image.fromarray(cv2.add(blotches(1, (320, 240)), noise)).save(buffer, "JPEG", **options)
    return buffer.getvalue()


def test_a_tiled_heic_is_read_whole():
    facts = inspect_picture(CASES / "tiled.heic")
    assert (facts.width, facts.height, facts.note) == (2048, 1536, "")
    assert read_picture(CASES / "tiled.heic").shape == (1536, 2048, 3)
    assert read_shrunk(CASES / "tiled.heic", 400).shape == (300, 400, 3)


@pytest.mark.parametrize("length", [300, 4000, -20])
def test_a_cut_off_heic_is_refused(length):
    with pytest.raises(UserError, match=r"a\.heic: not a readable picture"):
        inspect_picture(put(Path("a.heic"), (CASES / "tiled.heic").read_bytes()[:length]))


@pytest.mark.parametrize("name", ["a.HEIC", "a.avif", "a.tif", "a.webp"])
def test_a_photo_taken_sideways_is_upright(name):
    stored, exif = rectangle(30, 220, np.uint8, [3]), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(stored).save(name, exif=exif.tobytes())
    assert files_under(Path()) == [Path(name)]
    assert upright_size(Path(name)) == (60, 100)
    assert np.abs(read_picture(Path(name)) - np.rot90(stored, -1).astype(int)).mean() < 3


@pytest.mark.parametrize(
    ("name", "samples"),
    [
        ("float.tif", rectangle(0.2, 0.8, np.float32)),
        ("bytes-as-floats.tif", rectangle(60, 200, np.float32)),
        ("celsius.tif", rectangle(-4.5, -2, np.float32)),
        ("double.tif", rectangle(20, 36.6, np.float64)),
        ("colour.tif", rectangle(0.2, 0.8, np.float32, [3])),
        ("int32.tif", rectangle(15420, 51400, np.int32)),
        ("huge.tif", rectangle(10**6, 10**7, np.int32)),
        ("thermal.tif", rectangle(7700, 7900, np.uint16)),
        ("thermal.png", rectangle(7700, 7900, np.uint16)),
        ("mask.png", rectangle(0, 1, np.uint16)),
        ("ten-bits.png", rectangle(100, 900, np.uint16, [3])),
        ("ten-bits.tif", rectangle(100, 900, np.uint16, [3])),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_deep_pictures_show_their_object(name, samples):
    cv2.imwrite(name, samples)
    assert contrast(read_picture(Path(name))) > 130


@pytest.mark.parametrize(("dtype", "hole", "hot"), [(np.uint16, 0, 60_000), (np.float32, np.nan, np.inf)])
def test_holes_and_a_hot_pixel_do_not_flatten_the_rest(dtype, hole, hot):
    samples = rectangle(7700, 7900, dtype)
    samples[:5], samples[59, 0] = hole, hot
    cv2.imwrite("a.tif", samples)
    assert contrast(read_picture(Path("a.tif"))) > 200
    assert "stretched" in inspect_picture(Path("a.tif")).note


def test_one_warm_pixel_on_a_flat_background_shows():
    samples = np.full((120, 200), 7700, np.uint16)
    samples[5, 5] = 7710
    cv2.imwrite("a.png", samples)
    assert np.ptp(read_picture(Path("a.png"))) > 200


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_sixteen_bit_photo_equals_its_eight_bit_copy(name):
    cv2.imwrite(name, blotches(1).astype(np.uint16) * 257)
    np.testing.assert_array_equal(read_picture(Path(name)), blotches(1))
    assert inspect_picture(Path(name)).note == ""


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
@pytest.mark.parametrize(("ink", "expected"), [(0, -255), (255, 255)])
def test_ink_on_a_transparent_picture_shows(ink, expected, mode):
    Image.fromarray(rectangle((ink, ink, ink, 0), (ink, ink, ink, 255), np.uint8, [4])).convert(mode).save("a.png")
    assert contrast(read_picture(Path("a.png"))) == pytest.approx(expected, abs=3)
    assert "transparent" in inspect_picture(Path("a.png")).note


@pytest.mark.parametrize("alpha", [0, 255])
def test_an_unused_alpha_changes_nothing(alpha):
    cv2.imwrite("a.png", np.dstack([blotches(1), np.full((120, 200), alpha, np.uint8)]))
    np.testing.assert_array_equal(read_picture(Path("a.png")), blotches(1))


JPEG_KINDS = [{}, {"progressive": True}, {"restart_marker_blocks": 2}]


@pytest.mark.parametrize("options", JPEG_KINDS)
@pytest.mark.parametrize("missing", [1, 2, 30])
def test_a_jpeg_that_lacks_its_last_bytes_is_read(missing, options):
    whole, short = put(Path("whole.jpg"), jpeg(**options)), put(Path("short.jpg"), jpeg(**options)[:-missing])
    np.testing.assert_array_equal(read_picture(short)[:220], read_picture(whole)[:220])
    assert (inspect_picture(whole).note, inspect_picture(short).note) == ("", "its last bytes are missing")


@pytest.mark.parametrize("options", JPEG_KINDS)
def test_a_jpeg_that_is_cut_off_is_refused(options):
    content = jpeg(**options)
    for length in range(100, len(content) * 8 // 10, 397):
        with pytest.raises(UserError, match=r"cut\.jpg: not a readable picture"):
            inspect_picture(put(Path("cut.jpg"), content[:length]))


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP", "AVIF", "HEIF"])
def test_a_picture_under_another_suffix_is_read_and_noted(kind):
    Image.fromarray(rectangle(30, 220, np.uint8, [3])).save("web.jpg", kind)
    assert contrast(read_picture(Path("web.jpg"))) == pytest.approx(190, abs=5)
    assert inspect_picture(Path("web.jpg")).note == f"{kind} data under the suffix .jpg"


def test_many_files_passed_over_are_counted_by_kind():
    for name in ["a.jpg", "a.xml", ".DS_Store", *(f"{number}.nef" for number in range(12)), "z.jxl"]:
        put(Path("in", name), "x")
    said = passed_over(Path("in"), files_under(Path("in")))
    assert said.startswith("in: passed over 0.nef, 1.nef") and said.endswith("9.nef and 3 more (.jxl, .nef)")


@pytest.mark.needs("posix")  # on Windows, making a link needs a privilege
def test_a_linked_folder_is_named_as_it_is_not_entered():
    put(Path("in", "a.jpg"), "x")
    link(Path("in", "more"), put(Path("elsewhere", "b.jpg"), "x").parent.resolve())
    assert passed_over(Path("in"), files_under(Path("in"))) == "in: passed over more"


def test_training_gets_heic_and_thermal_pictures_as_they_are_read():
    photo = put(Path("set", "IMG_0001.HEIC"), (CASES / "tiled.heic").read_bytes())
    put(photo.with_suffix(".xml"), voc.to_xml(photo, (2048, 1536), [Box("cube", (730, 580, 1490, 1345))]))
    for index, name in enumerate(["a.tiff", "b.png"]):
        path = Path("set", name)
        cv2.imwrite(str(path), rectangle(7700, 7900 + index, np.uint16))
        put(path.with_suffix(".xml"), voc.to_xml(path, (100, 60), [Box("cube", (20, 10, 60, 40))]))
    dataset = read_dataset(Path("set"))
    stage(split(dataset.samples), dataset.names, Path("out"))
    copies = {path.stem: cv2.imread(str(path)) for path in files_under(Path("out"))}
    assert copies["IMG_0001"].shape == (1536, 2048, 3)
    assert contrast(copies["a"]) > 200 and contrast(copies["b"]) > 200

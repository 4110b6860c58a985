import io

import pytest
from PIL import Image

from ccdd.demo import footage


@pytest.fixture
def post(client, supervisor):
    yield lambda content, **request: client.post("/v1/find", files={"file": ("é.png", content)}, **request)
    assert not supervisor.uploads.shelf.spooled_ids()
    supervisor.uploads.close()


def test_a_screenshot_is_found_and_not_kept(post):
    *_, frame = footage.clip(3, 5)
    Image.fromarray(frame).save(png := io.BytesIO(), "PNG")
    answer = post(png.getvalue(), params={"top": 1}).json()
    (result,) = answer["results"]
    assert (answer["query"], answer["outcome"], answer["error"]) == ("é.png", "match", None)
    assert (result["reference"], result["verified"]) == ("gamma", True)
    assert result["time"] == pytest.approx(5, abs=0.1)
    assert post(b"text").json() == {
        "query": "é.png",
        "outcome": "unreadable",
        "results": [],
        "error": "it is not a JPEG, PNG or WebP picture",
    }


def test_a_wrong_request_is_refused(post, client):
    assert post(b"text", params={"top": 0}).status_code == 422
    assert "in the address" in post(b"text", data={"top": "3"}).json()["detail"]
    assert client.post("/v1/find", content=b"text").status_code == 422

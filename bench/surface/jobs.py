"""The list of all that is timed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from inputs import Case, DataSet, Setup, data_set

NUMPY = "numpy, PIL.Image"
SCIPY = f"{NUMPY}, scipy.ndimage"
TORCH = f"{NUMPY}, torch, segmentation_models_pytorch"


@dataclass(frozen=True)
class Peer:
    label: str
    function: str  # "module:name", from a Case and the Setup to the work. A module that is missing skips the row.


@dataclass(frozen=True)
class Job:
    name: str
    case: Case
    words: Callable[[], list[object]]  # for kerf_surface, and for kerf too if the job is a command
    peers: list[Peer]
    imports: str = ""  # only for a command: what a script needs, whose start-up is added to the peer's time


@dataclass(frozen=True)
class Family:
    model: str
    encoder: str
    multiple: int = 1  # that the PyTorch model demands of an image's sides
    least_side: int = 1  # likewise
    is_heavy: bool = False

    def of(self, case: Case, setup: Setup) -> Case:
        if self.is_heavy and setup.device == "cpu":  # a quarter of the pixels
            halved = (case.size[0] // 2 | 1, case.size[1] // 2 | 1)
            case = replace(case, batch=case.batch // 4) if case.batch >= 16 else replace(case, size=halved)
        height, width = (max(round(side / self.multiple) * self.multiple, self.least_side) for side in case.size)
        return replace(case, model=self.model, encoder=self.encoder, size=(height, width))


UNET = Family("unet", "resnet34")
SEGFORMER = Family("segformer", "mit-b0")
FAMILIES = [
    UNET,
    Family("unet", "efficientnet-b3"),
    Family("unet-classic", "none", is_heavy=True),
    Family("deeplabv3", "resnet50", is_heavy=True),
    Family("deeplabv3plus", "resnet34", multiple=16),
    Family("pspnet", "resnet34", multiple=8),
    SEGFORMER,
    Family("trans4trans", "pvt-tiny", least_side=65),
]


def small_and_large(setup: Setup) -> tuple[Case, Case]:
    """A training batch holds at least two images, or PyTorch's BatchNorm refuses what is pooled to one pixel."""
    if setup.device == "cpu":
        return Case(64, (35, 41), channels=1, classes=2), Case(2, (187, 251), channels=5, classes=150)
    return Case(64, (97, 131), channels=1, classes=2), Case(2, (701, 933), channels=5, classes=150)


def model_job(name: str, kind: str, case: Case, setup: Setup, *peers: Peer) -> Job:
    words: list[object] = [kind, setup.out / "model", f"--model={case.model}", f"--encoder={case.encoder}"]
    words += [f"--batch={case.batch}", "--size={}x{}".format(*case.size), f"--channels={case.channels}"]
    words += [f"--classes={case.classes}", *setup.compute]
    return Job(name, case, lambda: words, list(peers))


def steps(setup: Setup) -> Iterator[Job]:
    small, large = small_and_large(setup)
    for family in FAMILIES:
        for case in (small, large):
            name = f"step {family.model} {family.encoder}"
            yield model_job(name, "step", family.of(case, setup), setup, Peer("PyTorch", "peer_models:step"))
    for method in ("simclr", "moco"):
        for case in (replace(small, classes=0), replace(large, batch=4, classes=0)):
            yield model_job(f"step {method} resnet18", method, case, setup, Peer("PyTorch", f"peer_pretrain:{method}"))
    # CCT's 30 decoders each keep logits of the images' size, so it gets fewer classes.
    family = Family("pspnet", "resnet18", multiple=8, is_heavy=True)
    for method, classes in (("cct", 21), ("u2pl", large.classes)):
        for case in (small, replace(large, classes=classes)):
            peer = Peer("PyTorch", f"peer_semi:{method}")
            yield model_job(f"step {method} pspnet", method, family.of(case, setup), setup, peer)


def inference(setup: Setup) -> Iterator[Job]:
    small, large = small_and_large(setup)
    one = replace(large, batch=1, size=(large.size[0] * 3 // 2 | 1, large.size[1] * 3 // 2 | 1))
    peers = [Peer("PyTorch", "peer_models:infer")]
    if (setup.device, setup.precision) == ("cpu", "f32"):
        peers.append(Peer("ONNX Runtime", "peer_onnx:infer"))
    for family in FAMILIES:
        for case in (small, one):
            yield model_job(f"infer {family.model} {family.encoder}", "infer", family.of(case, setup), setup, *peers)


def checkpoints(setup: Setup) -> Iterator[Job]:
    for family, case in zip((SEGFORMER, UNET), small_and_large(setup), strict=True):
        for verb in ("save", "load"):
            peer = Peer("PyTorch", f"peer_models:{verb}_checkpoint")
            name = f"{verb} checkpoint {family.model}"
            yield model_job(name, f"{verb}-checkpoint", family.of(case, setup), setup, peer)


def file_jobs(case: Case, setup: Setup) -> Iterator[Job]:
    def job(name: str, words: Callable[[DataSet], list[object]], peer: Peer, imports: str = "") -> Job:
        return Job(name, case, lambda: words(data_set(case, setup)), [peer], imports)

    def model_on(name: str, words: Callable[[DataSet], list[object]], function: str, imports: str = TORCH) -> Job:
        return job(name, lambda data: [*words(data), *setup.compute], Peer("PyTorch", function), imports)

    classes = f"--classes={case.classes}"
    out = (f"--out={setup.out / 'result'}", "--overwrite=true")

    def predict(*options: str) -> Callable[[DataSet], list[object]]:
        return lambda data: ["predict", data.run, data.root / "val/images", *out, *options]

    yield job("check", lambda data: ["check", data.root, classes], Peer("SciPy", "peer_data:check"), SCIPY)
    yield job("load", lambda data: ["load", data.root, classes], Peer("Pillow", "peer_data:load"))
    scoring = Peer("NumPy", "peer_data:score")
    yield job("score", lambda data: ["score", data.guesses, data.truth, classes], scoring, NUMPY)
    yield model_on("predict", predict(), "peer_predict:plain")
    yield model_on("predict with flips", predict("--tta=true"), "peer_predict:with_flips")
    if min(case.size) > DataSet.TILE:
        yield model_on("predict in tiles", predict(f"--tile={DataSet.TILE}"), "peer_predict:in_tiles")
    yield model_on("eval", lambda data: ["eval", data.model_file, data.root], "peer_eval:evaluate")
    rules = f"--out={setup.out / 'rules.json'}"
    yield model_on("tune", lambda data: ["tune", data.run, data.root, rules], "peer_tune:tune", f"{TORCH}, {SCIPY}")
    yield model_on("report", lambda data: ["report", data.run, data.root, classes], "peer_eval:report", imports="")
    yield model_on("adapt", lambda data: ["adapt", data.run, data.unlabelled, *out], "peer_runs:adapt")
    yield model_on("train", lambda data: ["train", data.root, *data.training_options(), *out], "peer_runs:train")


def all_jobs(setup: Setup) -> list[Job]:
    jobs = [*steps(setup), *inference(setup), *checkpoints(setup)]
    # A JPEG file has one channel or three.
    many, few = (Case(64, (45, 61), channels=1, classes=2), Case(2, (389, 517), channels=3, classes=150))
    if setup.device != "cpu":
        many, few = replace(many, size=(197, 263)), replace(few, batch=8, size=(1013, 1531))
    return [*jobs, *file_jobs(many, setup), *file_jobs(few, setup)]

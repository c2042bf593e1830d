"""A model as bytes: a zip of one JSON document and NumPy arrays. Nothing is ever unpickled."""

import json
import zipfile
from dataclasses import asdict
from io import BytesIO
from typing import Any

from numpy.lib.format import read_array, write_array

from plantroom.modeling.models.extent import Extent, Stretch
from plantroom.modeling.models.inputs import Input
from plantroom.modeling.models.model import Model, Predictor, State, TargetLimits
from plantroom.modeling.trees import Tree
from plantroom.schema.errors import PlantroomError

FORMAT = 1
_DOCUMENT = "model.json"
# zipfile raises the last two when a header's lengths or flags are wrong.
_DAMAGE = zipfile.BadZipFile, KeyError, TypeError, ValueError, EOFError, RuntimeError


def to_bytes(model: Model) -> bytes:
    """Write a model down. The same model always gives the same bytes."""
    settings, arrays = model.predictor.to_state()
    document = {
        "format": FORMAT,
        **{name: getattr(model, name) for name in ("method", "dataset", "kind", "target")},
        "classes": model.classes,
        "inputs": [asdict(each) for each in model.inputs],
        "limits": model.limits and asdict(model.limits),
        "extent": vars(model.extent),
        "predictor": settings,
        "extras": {name: state[0] for name, state in model.extras.items()},
    }
    folders = {"predictor": arrays} | {f"extras/{n}": s[1] for n, s in model.extras.items()}
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), json.dumps(document))
        for folder, named in folders.items():
            for name, array in named.items():
                with archive.open(zipfile.ZipInfo(f"{folder}/{name}.npy"), "w") as member:
                    write_array(member, array, allow_pickle=False)
    return buffer.getvalue()


def from_bytes(content: bytes, run_id: int | None = None) -> Model:
    """Read what :func:`to_bytes` wrote, in this or an earlier version."""
    place = "The model" if run_id is None else f"The model of run {run_id}"
    try:
        with zipfile.ZipFile(BytesIO(content)) as archive:
            document = json.loads(archive.read(_DOCUMENT))
            if document["format"] > FORMAT:
                raise PlantroomError(
                    f"{place} has format {document['format']}, and this plantroom reads up to "
                    f"{FORMAT}. Install a newer plantroom."
                )
            return _model(document, archive, run_id)
    except _DAMAGE as error:
        raise PlantroomError(f"{place} is damaged ({error}). Train it again.") from None


def _model(document: dict[str, Any], archive: zipfile.ZipFile, run_id: int | None) -> Model:
    def state(folder: str, settings: dict[str, Any]) -> State:
        return settings, {
            path[len(folder) + 1 :].removesuffix(".npy"): read_array(
                BytesIO(archive.read(path)), allow_pickle=False
            )
            for path in archive.namelist()
            if path.startswith(f"{folder}/")
        }

    extent = document["extent"]
    return Model(
        method=document["method"],
        dataset=document["dataset"],
        kind=document["kind"],
        inputs=tuple(Input(**each) for each in document["inputs"]),
        target=document["target"],
        classes=tuple(document["classes"]),
        limits=document["limits"] and TargetLimits(**document["limits"]),
        extent=Extent(extent["split_order"], tuple(Stretch(*s) for s in extent["stretches"])),
        predictor=_predictor(document["method"], state("predictor", document["predictor"])),
        extras={name: state(f"extras/{name}", s) for name, s in document["extras"].items()},
        run_id=run_id,
    )


def _predictor(method: str, state: State) -> Predictor:
    if method == "id3":
        return Tree.from_state(*state)
    # Kernels import numba, which a tree can do without.
    from plantroom.modeling.models.kernel_predictor import KernelPredictor

    return KernelPredictor.from_state(*state)

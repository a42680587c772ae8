"""Describes a conversion to numbers.cl."""

from fastops.cl.runtime.device import Device
from fastops.errors import BackendError
from fastops.plan import conversion as kinds
from fastops.plan.conversion import Conversion

KINDS = "BOOL", "SIGNED", "UNSIGNED", "FLOAT16", "BFLOAT16", "FLOAT"


def number_macros(conversion: Conversion, device: Device, lanes: int) -> dict[str, int]:
    doubles = conversion.floating and conversion.lane == 8
    if doubles and "cl_khr_fp64" not in device.device.extensions:
        raise BackendError("this device has no float64 to convert in; use backend='cpu'")
    macros = {name: getattr(kinds, name) for name in KINDS}
    for name, field in conversion._asdict().items():
        parts = field._asdict().items() if isinstance(field, kinds.Format) else [("", field)]
        macros |= {f"{name}_{part}".strip("_").upper(): value for part, value in parts}
    return macros | {"LANES": lanes, "TARGET_UNIT": lanes * conversion.target.width}

"""Settings of how the work is done. They change results by rounding at most, so no key depends on them."""

from typing import Literal

from pydantic import Field

from qlcore.settings.section import Section


class RuntimeSettings(Section):
    device: str = Field("auto", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")
    """`cpu`, `cuda`, `cuda:N` or `mps`. `auto` takes a usable CUDA GPU, or Apple's for a pack that needs a GPU."""
    dtype: Literal["auto", "bfloat16", "float16", "float32"] = "auto"
    """`auto` takes bfloat16 where the hardware has it."""
    compile: Literal["auto", "always", "never"] = "auto"
    """`auto` compiles the UNet's blocks on a GPU when the run is long enough to repay it."""
    shard: int = Field(32, ge=1)
    """Pictures that go through the stages together."""
    stack: int | None = Field(None, ge=1)
    """Images that train in one UNet batch. Unset: as many as memory allows."""
    batch: int | None = Field(None, ge=1)
    """Edits in one UNet batch. Unset: as many as memory allows."""
    checkpoint_seconds: float = Field(300, gt=0)
    """How often an unfinished fine-tune is saved, which bounds what a kill can lose."""

"""What a reply says about its image."""

from pydantic import Field

from rugosity.core.model import Reply


class ImageInfo(Reply):
    format: str
    width: int
    height: int
    frames: int
    dtype: str
    axes: dict[str, int] = Field(
        default_factory=dict,
        description="Sizes by axis, slowest first: T, C, Z or the unnamed Q; then Y, X, and S for RGB.",
    )
    channels: list[str] = Field(default_factory=list, description="Their names, where the file states them.")
    series: list[str] = Field(default_factory=list, description="The file's images, if it holds several.")
    levels: list[tuple[int, int]] = Field(
        default_factory=list, description="The width and height of each level of a pyramid, from level 0."
    )
    sha256: str | None = Field(
        description="Of the file. Null for an array or a folder, and for a file over 64 MiB that is read in "
        "part or as a volume."
    )
    spacing: tuple[float, ...] | None = Field(
        None, description="Millimeters between a volume's slices, then between rows, then between columns."
    )
    slice_spacing: float | None = Field(None, description="Millimeters between slices, for planes too.")
    spacing_source: str | None = Field(None, description="What stated the spacing, such as `OME`.")
    tags: dict[str, str] = Field(default_factory=dict, description="Those that `decode.tags` names.")
    conversions: list[str] = Field(description="All that was done to the pixels and the mask.")

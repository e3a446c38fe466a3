"""The formats of label files, one module each."""

from ql_edit.export.formats.coco import CocoWriter
from ql_edit.export.formats.metadata import MetadataWriter
from ql_edit.export.formats.voc import VocWriter
from ql_edit.export.formats.writer import Writer
from ql_edit.export.formats.yolo import YoloWriter

WRITERS: dict[str, type[Writer]] = {
    "coco": CocoWriter,
    "yolo": YoloWriter,
    "voc": VocWriter,
    "metadata": MetadataWriter,
}

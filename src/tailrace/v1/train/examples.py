"""`tf.train.Example` and the messages that it is made of."""

from tailrace.formats.messages import CLASSES

__all__ = [
    "BytesList",
    "Example",
    "Feature",
    "FeatureList",
    "FeatureLists",
    "Features",
    "FloatList",
    "Int64List",
    "SequenceExample",
]

BytesList, FloatList, Int64List = CLASSES["BytesList"], CLASSES["FloatList"], CLASSES["Int64List"]
Feature, Features, Example = CLASSES["Feature"], CLASSES["Features"], CLASSES["Example"]
FeatureList, FeatureLists = CLASSES["FeatureList"], CLASSES["FeatureLists"]
SequenceExample = CLASSES["SequenceExample"]

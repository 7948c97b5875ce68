"""The samples with their weights packed in other ways."""

import numpy as np

import workbench
from decoders.patches import InsertTask, SpliceWeights
from tests.programs import edited, sample

SPARSE = {"NE.KernelCfg.SparseFmt": 1, "MasterConfig.KernelSparseFmt": 1}


def random_like(array, seed=0, zeros=0.5):
    random = np.random.default_rng(seed)
    return np.where(random.random(array.shape) < zeros, 0, random.normal(size=array.shape)).astype(np.float16)


def repacked(program, fields, task=0):
    """The same layer, once these fields have changed its packing."""
    return workbench.set_weights(
        workbench.edit(program, fields, task=task), workbench.weights(program, task), task=task
    )


def sparse_layer():
    return repacked(sample("cnn_layer"), SPARSE)


def twice(program, *, continued):
    """A one-task layer, then a copy with weights of its own. If `continued`, it does the lower channels."""
    meaning, size = program.meaning(0), len(program.weights)
    both = program.patched(
        InsertTask(1, program.chain[0].data), SpliceWeights(size, 0, bytes(program.weights))
    )
    both = edited(
        both, *(f"CoeffBaseAddr[{k.core}].Addr={k.base + size} bytes" for k in meaning.kernels), task=1
    )
    past = meaning.result.shape[1] * meaning.result.strides[1]
    return edited(both, f"TileDMADst.BaseAddr.Addr={past} bytes") if continued else both

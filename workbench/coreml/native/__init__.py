"""The C source of the Mac helper, which is compiled where it runs."""

from workbench.machines.native_program import NativeProgram

MAC_HELPER = NativeProgram("mac-helper", __name__, ("mac_helper.c",), ("-pthread", "-ldl"))

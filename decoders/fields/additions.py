"""Adding a user's devices, register names and fields to the built-in registers."""

from __future__ import annotations

from dataclasses import replace

from decoders import limits
from decoders.fields.built_in import unnamed_register
from decoders.fields.devices import ADDRESS_END, Instance, MappedDevice, RegisterName
from decoders.fields.field import Field, FieldError, Register, RegisterKey, Space, folded
from decoders.generations import H13, generation_named

Addition = MappedDevice | RegisterName | Field


class Devices:
    """The devices of one table. No two share a name, a base or a register."""

    def __init__(self) -> None:
        self.all: list[MappedDevice] = []
        self.instances: list[tuple[MappedDevice, Instance]] = []  # highest base first
        self._owners: dict[int, MappedDevice] = {}
        self._name_count = 0

    def add(self, device: MappedDevice) -> None:
        if self._name_count + device.name_count > limits.MAX_DEVICE_NAMES:
            raise FieldError(
                f"with {device.name}, devices pass the limit of {limits.MAX_DEVICE_NAMES:,} names"
            )
        instances = [*self.instances, *((device, instance) for instance in device.instances)]
        if len(instances) > limits.MAX_DEVICES:
            raise FieldError(
                f"with {device.name}, there are more than the limit of {limits.MAX_DEVICES} devices"
            )
        names = {"header", *(folded(block) for block, _, _ in H13.blocks)}
        bases: dict[int, str] = {}
        for _, instance in instances:
            if folded(instance.name) in names:
                raise FieldError(f"there is already a device or a block called {instance.name}")
            if instance.base in bases:
                raise FieldError(f"{instance.name} would have the base of {bases[instance.base]}")
            names.add(folded(instance.name))
            bases[instance.base] = instance.name
        addresses = device.addresses()
        if (taken := next((address for address in addresses if address in self._owners), None)) is not None:
            raise FieldError(f"{device.name} would overlap {self._owners[taken].name} at {taken:#x}")
        self._owners.update(dict.fromkeys(addresses, device))
        self._name_count += device.name_count
        self.instances = sorted(instances, key=lambda pair: -pair[1].base)
        self.all.append(device)

    def at(self, key: RegisterKey) -> tuple[MappedDevice, Instance] | None:
        """The instance that holds a register. Where several do, the one whose base is nearest."""
        if key.space is not Space.PHYSICAL:
            return None
        owner = self._owners.get(key.address)
        for device, instance in self.instances:
            if 0 <= key.address - instance.base < device.size and (owner is None or owner is device):
                return device, instance
        return None

    def named(self, name: str) -> tuple[MappedDevice, Instance] | None:
        return next((pair for pair in self.instances if folded(pair[1].name) == folded(name)), None)

    def copies(self, key: RegisterKey) -> list[RegisterKey]:
        """The same register in every instance of its device; outside a device, itself."""
        if (found := self.at(key)) is None:
            return [key]
        device, own = found
        keys = {each: key._replace(address=key.address - own.base + each.base) for each in device.instances}
        return [copy for each, copy in keys.items() if self.at(copy) == (device, each)]

    def unnamed_register(self, generation: str, key: RegisterKey) -> Register:
        register, found = unnamed_register(generation, key), self.at(key)
        return replace(register, block=found[1].name) if found else register


class Draft:
    """Registers while names and fields are added to them. What is refused changes nothing."""

    def __init__(self, generation: str, registers: dict[RegisterKey, Register], devices: Devices) -> None:
        self.registers = registers
        self._generation = generation
        self._devices = devices
        self._named: set[RegisterKey] = set()
        self._keys_by_name: dict[str, RegisterKey] = {}

    def name(self, naming: RegisterName) -> None:
        check_place(self._generation, naming.key)
        if naming.key in self._named:
            raise FieldError(f"{naming.key} is already called {self.registers[naming.key].full_name}")
        renamed = [_renamed(self._register(key), naming) for key in self._devices.copies(naming.key)]
        if not self._keys_by_name:
            self._keys_by_name = {folded(r.full_name): key for key, r in self.registers.items()}
        for register in renamed:
            other = self.registers.get(self._keys_by_name.get(folded(register.full_name), register.key))
            if other and other.key != register.key and folded(other.full_name) == folded(register.full_name):
                raise FieldError(f"there is already a register called {other.full_name}, at {other.key}")
        for register in renamed:
            self.registers[register.key] = register
            self._named.add(register.key)
            self._keys_by_name[folded(register.full_name)] = register.key

    def add(self, field: Field) -> None:
        check_place(self._generation, field.register_key)
        copies = self._devices.copies(field.register_key)
        self.registers.update({key: self._with_field(self._register(key), field) for key in copies})

    def _register(self, key: RegisterKey) -> Register:
        return self.registers.get(key) or self._devices.unnamed_register(self._generation, key)

    def _with_field(self, register: Register, field: Field) -> Register:
        field = register.adopt(replace(field, new_bits=0))
        field.check_bits()
        original = field.original
        others = [other for other in register.fields if not (original and other.key == original.key)]
        # Someone may have named bits before the table did. Their field stays, and hides the table's.
        freed = sum(other.mask for other in register.hidden if original and other.key == original.key)
        if overlapped := [o.full_name for o in others if o.mask & field.mask & ~(o.new_bits | freed)]:
            raise FieldError(f"{field.full_name} would overlap {', '.join(overlapped)}")
        rivals = list(others)
        if field.space is Space.HEADER:  # header fields are named without their word
            words = (
                r for r in self.registers.values() if r.key.space is Space.HEADER and r.key != register.key
            )
            rivals += [other for word in words for other in word.fields]
        namesakes = [other for other in rivals if folded(other.name) == folded(field.name)]
        if any(other.first_name.casefold().endswith(f".{field.name.casefold()}") for other in namesakes):
            raise FieldError(f"there is already a field called {field.full_name}")
        covered = [other for other in others if other.mask & field.mask or other in namesakes]
        shown = sorted((field, *(other for other in others if other not in covered)), key=lambda f: f.lsb)
        hidden = (
            other for other in (*register.hidden, *covered) if not (original and other.key == original.key)
        )
        return replace(register, fields=tuple(shown), hidden=tuple(hidden))


def check_place(generation: str, key: RegisterKey) -> None:
    if key.space is Space.PHYSICAL:  # other devices have registers of one and two bytes
        if not 0 <= key.address < ADDRESS_END:
            raise FieldError(f"{key} is no 64-bit address")
        return
    chip = generation_named(generation)
    end = {Space.HEADER: 4 * (chip.header_words + 1), Space.TASK: chip.address_limit}.get(key.space)
    if key.address % 4:
        raise FieldError(f"{key.address:#x} is not a register address: it is not a multiple of 4")
    if not (0 <= key.address < end if end else abs(key.address) < 1 << 48):
        raise FieldError(f"{key} is outside the {key.space} registers of {generation}")


def _renamed(register: Register, naming: RegisterName) -> Register:
    """It and its fields still answer to the names that they had."""
    block, _, name = naming.name.rpartition(".")
    renamed = replace(register, block=register.block or block, name=name, meaning=naming.meaning)
    if renamed.full_name == register.full_name:
        return renamed
    renamed = replace(renamed, former_names=(*register.former_names, register.full_name))

    def moved(field: Field) -> Field:
        original = None if field.space is Space.PHYSICAL else field  # by which the code knows its meaning
        former_names = (*field.former_names, field.full_name)
        return replace(
            field, block=renamed.block, register=name, former_names=former_names, original=original
        )

    return replace(
        renamed, fields=tuple(map(moved, register.fields)), hidden=tuple(map(moved, register.hidden))
    )

"""Devices that run jobs: a Neural Engine behind the Linux driver, here or over ssh."""

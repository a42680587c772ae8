"""Adds the OpenCL sources to a build. PyInstaller finds the modules by itself."""

from PyInstaller.utils.hooks import collect_data_files

datas = collect_data_files("fastops", includes=["**/*.cl"])

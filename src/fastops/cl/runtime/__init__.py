"""Devices, queues, programs, transfers and the error flag."""

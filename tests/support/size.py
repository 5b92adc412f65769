"""Tests of crowds, long waits and random input run small, unless FULL_SIZE=1 is set."""

import os
import resource

import pytest

FULL_SIZE = bool(os.environ.get("FULL_SIZE"))

# Marks a module of such tests.
may_take_long = [pytest.mark.timeout(900)] if FULL_SIZE else []

if FULL_SIZE:
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)


def sized(small, full):
    return full if FULL_SIZE else small

"""Importing this module warms the process up. The fork server does so once, and every worker inherits it."""

from rugosity.operations.warm_up import warm_up

warm_up()

# SPDX-License-Identifier: Apache-2.0
"""The parts of packaging/generate: one module for each way to install, and one for the CRDs' reserved options."""

"""Install an interpreter from conda-forge: install_python.py VERSION PREFIX."""

import asyncio
import sys

import rattler


async def install_python(version: str, prefix: str) -> None:
    records = await rattler.solve(
        ["conda-forge"],
        [f"python={version}", "python-gil"],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install_python(*sys.argv[1:]))

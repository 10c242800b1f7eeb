import subprocess
import sys

from adapters.feishu.sdk import PARTS


def test_a_release_whose_modules_need_their_package_is_imported_whole(tmp_path):
    root = tmp_path / "lark_oapi"
    for module, _, name in (each.partition(":") for each in PARTS):
        file = root / f"{module.replace('.', '/')}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"from lark_oapi import SHARED as {name or 'unused'}")
    (root / "__init__.py").write_text("SHARED = 'from the package'")
    code = f"import sys; sys.path.insert(0, {str(tmp_path)!r})\n"
    code += "from adapters.feishu import sdk; print(sdk.Frame)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "from the package\n"

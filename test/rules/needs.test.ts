import { mkdtempSync, rmdirSync, symlinkSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { gate, home, lines, workspace, write } from "./gate.ts";

write("../Downloads/a.pdf");
write("../other/main.py");
write("../notes.txt");
write("../.ssh/id_ed25519");
symlinkSync(`${home}/other/main.py`, `${workspace}/link`);
const judge = gate();
const folder = (path, write = false) => ({ kind: "folder", path: `${home}/${path}`, write });

describe("paths outside the view", () => {
  test.each([
    ["ls ~/Downloads", folder("Downloads")],
    ["wc -c $HOME/Downloads/*.pdf", folder("Downloads")],
    ["cat ../other/main.py", folder("other")],
    ["cat link", folder("other")],
    ["cat < ~/notes.txt", folder("notes.txt")],
    ["python3 ~/other/main.py", folder("other")],
    ["tool --input=../other/main.py", folder("other")],
    ["cd ../other && grep -r x", folder("other")],
    ["cd ../other && make", folder("other", true)],
    ["git -C ../other commit", folder("other", true)],
    ["echo x > link", folder("other", true)],
    ["cp a ~/Downloads/", folder("Downloads", true)],
    ["ls ~/Downloads; mv ~/Downloads/a.pdf .", folder("Downloads", true)],
    ["sed -i s/a/b/ ../other/main.py", folder("other", true)],
    ["d=~/Downloads; find $d -name '*.tmp' -delete", folder("Downloads", true)],
  ])("%s asks for one folder, which is enough", (line, grant) => {
    expect(judge(line).grants).toEqual([grant]);
    expect(gate({ grants: [grant] })(line).outcome).toBe("allow");
  });

  test.each(lines`
    echo ~/Downloads
    git commit -m ../other/main.py
    sed -n /home/p a
    grep -rn ~/Downloads src
    cut -d / -f 2 a | tr / _
    tool --route /api/users /
    cat ~/missing.txt
    (cd /usr && ls); cat ../project/a
    rm link
    ln -s ../other/main.py b
    cat /etc/hostname /proc/cpuinfo > /dev/null
  `)("%s asks for none", (line) => {
    expect(judge(line).outcome).toBe("allow");
  });

  test("a key is refused", () => {
    expect(judge("cat ~/.ssh/id_ed25519").refusal.message).toContain("credential store");
  });

  test.runIf(process.platform === "linux")("what is only in the computer's /tmp", () => {
    const path = mkdtempSync("/tmp/hr-shadowed-");
    onTestFinished(() => rmdirSync(path));
    expect(judge(`tool ${path}`).grants).toEqual([{ kind: "folder", path, write: false }]);
    expect(judge(`cd ${path} && make`).grants).toEqual([{ kind: "folder", path, write: true }]);
    expect(judge(`mkdir ${path} && ls ${path} && cd ${path} && make`).outcome).toBe("allow");
  });

  test("the cwd", () => {
    expect(judge("ls", { cwd: "../other" }).grants).toEqual([folder("other")]);
    expect(judge("make", { cwd: "../other" }).grants).toEqual([folder("other", true)]);
  });

  test("with no workspace, only what touches home asks", () => {
    const homeless = gate({ workspaces: [] });
    expect(["echo hi", "node --version"].map((line) => homeless(line).outcome)).toEqual(["allow", "allow"]);
    expect(homeless("ls Downloads").grants).toEqual([folder("Downloads")]);
    expect(homeless("tool notes.txt").grants).toEqual([folder("notes.txt")]);
    expect(homeless("ls").grants).toEqual([{ kind: "folder", path: home, write: false }]);
  });
});

describe("hosts", () => {
  test.each([
    ["curl -fsSL -o out.txt https://example.com/a", "example.com"],
    ['wget "https://example.com/$file"', "example.com"],
    ["curl example.com/a", "example.com"],
    ["git clone https://example.com/a.git", "example.com"],
    ["npm install left-pad", "registries"],
    ["python3 -m pip install -r requirements.txt", "registries"],
    ["pip install -i https://example.com/simple a", "example.com"],
  ])("%s asks for %s", (line, host) => {
    expect(judge(line).grants).toEqual([{ kind: "host", host }]);
    expect(gate({ grants: [{ kind: "host", host }] })(line).outcome).toBe("allow");
  });

  write("private/.npmrc", "registry=http://localhost:4873\n");
  test.each(lines`
    curl -H 'Origin: https://example.com' -e https://example.com http://localhost:3000/api
    curl 127.0.0.1:8000
    echo https://example.com
    git remote add origin https://example.com/a.git
    npm install --offline
    npm install ./a.tgz
    npm install --registry http://localhost:4873 a
    cd private && npm install
  `)("%s asks for none", (line) => {
    expect(judge(line).outcome).toBe("allow");
  });
});

describe("what undo does not cover", () => {
  const big = write("media/big.iso");
  write("media/small.txt");
  const wary = gate({ whyUncovered: async (real) => (big.startsWith(real) ? "it is too large" : undefined) });
  const asksOf = async (line: string) => [...wary(line).asks, ...((await wary(line).asksAfterWalk?.()) ?? [])];

  test.each(lines`
    rm media/big.iso
    rm -rf media
    cd media && rm *.iso
    rm */b?g.*
    : > media/big.iso
    cp a media/big.iso
    mv other/big.iso media
    truncate -s 0 media/big.iso
    find media -type f -delete
  `)("%s asks", async (line) => {
    expect(JSON.stringify(await asksOf(line))).toContain("undo could not bring back: it is too large");
  });

  test.each(["rm media/*.txt", "mv media/big.iso .", "cp a media", "cat media/big.iso"])(
    "%s does not",
    async (line) => {
      expect(wary(line).outcome).toBe("allow");
      expect(await asksOf(line)).toEqual([]);
    },
  );
});

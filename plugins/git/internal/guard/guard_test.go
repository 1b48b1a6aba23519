package guard

import "testing"

func must(t *testing.T, prefix string, paths, protected []string) *Guard {
	t.Helper()
	g, err := New(prefix, paths, protected)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func TestProtected(t *testing.T) {
	g := must(t, "app[1]/", nil, []string{"*.pem", `db\migrations\`, "/LICENSE", "!/.github/workflows/docs.yml"})
	g.Follow(map[string]string{".claude": "conf/agent", "conf/agent/hooks": "../../scripts", ".gitlab": "lab", "docs/x": "../src"})
	for name, want := range map[string]bool{
		".claude": true, "a/b/.Claude/settings.json": true, "x/.MCP.json": true, ".mcp.jſon": true, ".claude./x": true, `.claude\x`: true,
		".github/workflows/ci.yml": true, ".GitHub/Actions/a/action.yml": true, ".github": true, ".gitlab-ci.yml": true, "sub/build.gitlab-ci.yml": true,
		"x/key.PEM": true, "app[1]/db/migrations/1.sql": true, "LICENSE": true, "conf/agent/settings.json": true, "scripts/hook.sh": true, "lab/ci/a.yml": true,
		".github/workflows/docs.yml": false, ".github/README.md": false, "x/LICENSE": false, "db/migrations/1.sql": false, "src/a.go": false, "lab/notes": false, ".claudeignore": false,
	} {
		if got := g.Protected(name); (got != "") != want {
			t.Errorf("Protected(%q) = %q", name, got)
		}
	}
}

func TestAllowed(t *testing.T) {
	g := must(t, "app/", []string{"./package.json", "src/", "!src/gen", "docs/**/*.md", "/go.work", "../common"}, nil)
	for name, want := range map[string]bool{
		"app/package.json": true, "app/src/a/b.ts": true, "app/docs/a.md": true, "go.work": true, "common/x": true,
		"package.json": false, "app/x/package.json": false, "app/src/gen/a": false, "app/srcs": false, "app/Package.json": false,
	} {
		if g.Allowed(name) != want {
			t.Errorf("Allowed(%q) = %v", name, !want)
		}
	}
	if g := must(t, "", []string{"!vendor"}, nil); !g.Allowed("a") || g.Allowed("vendor/a") {
		t.Error("a list that begins with ! should allow the rest")
	}
}

func TestBadPatterns(t *testing.T) {
	for _, pattern := range []string{"", "!", "[a", "../x"} {
		if _, err := New("", nil, []string{pattern}); err == nil {
			t.Errorf("%q was accepted", pattern)
		}
	}
}

package service

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestSettingsAreRecordedAndCredentialsAreNot(t *testing.T) {
	env, withheld := recordable([]string{
		"Path=a", "https_proxy=http://proxy:3128", "HTTP_PROXY=http://me:word@proxy", "ALL_PROXY=me:word@proxy", "NO_PROXY=",
		"NODE_EXTRA_CA_CERTS=ca.pem", "CLAUDE_CODE_OAUTH_TOKEN=made-up", "GITHUB_TOKEN=made-up", `=C:=C:\`,
	})
	certificates, _ := filepath.Abs("ca.pem")
	if want := []string{"NODE_EXTRA_CA_CERTS=" + certificates, "Path=a", "https_proxy=http://proxy:3128"}; !slices.Equal(env, want) {
		t.Errorf("recorded %q, want %q", env, want)
	}
	if want := []string{"ALL_PROXY", "CLAUDE_CODE_OAUTH_TOKEN", "HTTP_PROXY"}; !slices.Equal(withheld, want) {
		t.Errorf("withheld %q, want %q", withheld, want)
	}
}

func TestLoadEnv(t *testing.T) {
	const clean, value = "# note\n\nSERVICE_TEST=C:\\Zoë;\"a=b\";#1\n", `C:\Zoë;"a=b";#1`
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	path := filepath.Join(t.TempDir(), "env")
	for content, problem := range map[string]string{
		clean: "", wide: "", "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"): "", strings.TrimSpace(clean): "",
		"SERVICE_TEST = " + value + "  ": "", "export SERVICE_TEST=" + value + " # note": "",
		`SERVICE_TEST="` + value + `"`: "", "SERVICE_TEST='" + value + "' # it's 'so'": "",
		clean + "A B=c": "env:4: write NAME=value", clean + "A": "env:4: write NAME=value", "A=\xe9": "UTF-8",
	} {
		t.Setenv("SERVICE_TEST", "unchanged")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		err, got := LoadEnv(path), os.Getenv("SERVICE_TEST")
		if problem == "" && (err != nil || got != value) || problem != "" && (err == nil || !strings.Contains(err.Error(), problem) || got != "unchanged") {
			t.Errorf("%q gave %q and error %v", content, got, err)
		}
	}
}

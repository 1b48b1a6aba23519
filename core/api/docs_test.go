package api_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"example.com/orchestrator/core/api"
	"example.com/orchestrator/core/doctor"
	"example.com/orchestrator/core/job"
	"example.com/orchestrator/core/report"
	"example.com/orchestrator/core/runlog"
	"example.com/orchestrator/core/web"
)

func read(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestRoutesAndTheirDocsAgree(t *testing.T) {
	documented := map[string]bool{}
	for _, m := range regexp.MustCompile("(?m)^\\| `((?:GET|POST) /[^`]*)` ").FindAllStringSubmatch(read(t, "../../docs/api.md"), -1) {
		documented[m[1]] = false
	}
	inCore, _ := filepath.Glob("../*/*.go")
	inCommand, _ := filepath.Glob("../../cmd/orchestrator/*.go")
	for _, path := range append(inCore, inCommand...) {
		for _, m := range regexp.MustCompile(`\b(?:Route|serve)\(\w+, "(\w+)", "([^"]+)"`).FindAllStringSubmatch(read(t, path), -1) {
			route := m[1] + " " + m[2]
			if _, ok := documented[route]; !ok {
				t.Errorf("docs/api.md lacks %s", route)
			}
			documented[route] = true
		}
	}
	for route, served := range documented {
		if !served {
			t.Errorf("docs/api.md has %s, which is not served", route)
		}
	}
}

func TestEveryFieldIsDocumented(t *testing.T) {
	doc := read(t, "../../docs/api.md")
	sections := map[reflect.Type]string{
		reflect.TypeFor[job.Run](): "Run", reflect.TypeFor[job.Entry](): "Log", reflect.TypeFor[runlog.Chunk](): "Log",
		reflect.TypeFor[report.Status](): "Status", reflect.TypeFor[report.JobStatus](): "Job", reflect.TypeFor[report.Cost](): "Cost",
		reflect.TypeFor[report.Why](): "Why", reflect.TypeFor[doctor.Report](): "Others", reflect.TypeFor[api.Task](): "Others",
		reflect.TypeFor[web.Invitation](): "Others",
	}
	for root, title := range sections {
		_, section, _ := strings.Cut(doc, "\n### "+title+"\n")
		section, _, _ = strings.Cut(section, "\n#")
		var check func(reflect.Type)
		check = func(typ reflect.Type) {
			switch {
			case typ == reflect.TypeFor[time.Time]() || typ == reflect.TypeFor[json.RawMessage]() || typ != root && sections[typ] != "":
			case typ.Kind() == reflect.Pointer || typ.Kind() == reflect.Slice || typ.Kind() == reflect.Map:
				check(typ.Elem())
			case typ.Kind() == reflect.Struct:
				for field := range typ.Fields() {
					name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
					if !field.IsExported() || name == "-" {
						continue
					}
					if !field.Anonymous && !strings.Contains(section, "`"+name+"`") {
						t.Errorf("the section %s of docs/api.md lacks `%s` of %s", title, name, typ)
					}
					check(field.Type)
				}
			}
		}
		check(root)
	}
}

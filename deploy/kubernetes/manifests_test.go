// These tests are a module of their own, to keep Kubernetes out of lockspy's dependencies.
package kubernetes

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestManifestsFitTheirTypes(t *testing.T) {
	documents := map[string][]any{
		"debug-profile.yaml": {&core.Container{}},
		"liveness.yaml":      {&core.Pod{}},
		"sidecar.yaml":       {&core.Pod{}},
		"watch.yaml":         {&core.Namespace{}, &apps.DaemonSet{}},
	}
	files, _ := filepath.Glob("*.yaml")
	if len(files) != len(documents) {
		t.Fatalf("found %v; give each file its types here", files)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		parts := strings.Split(string(text), "\n---\n")
		if len(parts) != len(documents[file]) {
			t.Fatalf("%s has %d documents, want %d", file, len(parts), len(documents[file]))
		}
		for i, part := range parts {
			if err := yaml.UnmarshalStrict([]byte(part), documents[file][i]); err != nil {
				t.Errorf("%s: %v", file, err)
			}
		}
	}
}

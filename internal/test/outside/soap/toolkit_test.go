package soap_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// need skips a test whose server is not installed, unless $CI is set: there it fails.
func need(t *testing.T, missing error) {
	t.Helper()
	if missing != nil {
		require.Empty(t, os.Getenv("CI"), `run ".ci/run install": %v`, missing)
		t.Skipf(`run ".ci/run install": %v`, missing)
	}
}

// startJava runs a server from its source until the test ends, with some of Debian's
// libraries, and returns its URL.
func startJava(t *testing.T, source string, libraries ...string) (url string) {
	t.Helper()
	_, err := exec.LookPath("javac")
	need(t, err)
	for i, name := range libraries {
		libraries[i] = "/usr/share/java/" + name + ".jar"
		_, err := os.Stat(libraries[i])
		need(t, err)
	}
	source, err = filepath.Abs(source)
	require.NoError(t, err)
	cmd := exec.Command("java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", strings.Join(libraries, ":"), source)
	cmd.Dir, cmd.Stderr = t.TempDir(), t.Output()
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { assert.NoError(t, errors.Join(in.Close(), cmd.Wait())) })
	require.NoError(t, json.NewDecoder(out).Decode(&url))
	return url
}

// descriptionOf returns the WSDL that a service writes for itself.
func descriptionOf(t *testing.T, url string) string {
	t.Helper()
	resp, err := http.Get(url + "?wsdl")
	require.NoError(t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, resp.StatusCode, "%s", text)
	return string(text)
}

// publishAt publishes a description of the service at a URL, after each old text is replaced with the new.
func publishAt(t *testing.T, url, description string, oldnew ...string) *published {
	t.Helper()
	for i := 0; i < len(oldnew); i += 2 {
		require.Contains(t, description, oldnew[i])
	}
	p := publish(t, fstest.MapFS{"api.wsdl": {Data: []byte(strings.NewReplacer(oldnew...).Replace(description))}}, "api.wsdl")
	_, err := p.AsAdmin().Targets().Put(t.Context(), mapping.Target{Name: "api", URL: url})
	require.NoError(t, err)
	return p
}

// returns calls an operation, and compares its results digit for digit.
func (p *published) returns(t *testing.T, operation, arguments, want string) {
	t.Helper()
	got := p.call(t, operation, arguments)
	require.Empty(t, got.Error, operation)
	require.Equal(t, decode(t, []byte(want)), decode(t, got.Results))
}

// faults calls an operation that the service must refuse, and returns what the caller is told.
func (p *published) faults(t *testing.T, operation, arguments string) string {
	t.Helper()
	got := p.call(t, operation, arguments).Error
	require.Contains(t, got.Message, "fault")
	return got.Message + " " + got.Detail
}

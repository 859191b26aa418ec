package rig

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A Script is a running Node program that reads and writes one JSON value a line.
type Script struct {
	in  io.Writer
	out *json.Decoder
}

// StartScript runs a Node program, whose standard error goes to the test's log.
// When the test ends its input is closed, and it must then exit with success.
//
// Without Node or this module's npm packages the test is skipped, unless $CI is
// set: there it fails.
func StartScript(t testing.TB, path string, args ...string) *Script {
	t.Helper()
	NeedNode(t)
	cmd := exec.Command("node", append([]string{path}, args...)...)
	cmd.Stderr = t.Output()
	in, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		defer time.AfterFunc(Patience, func() { _ = cmd.Process.Kill() }).Stop() // Wait reports it.
		assert.NoError(t, in.Close())
		assert.NoError(t, cmd.Wait(), path)
	})
	return &Script{in: in, out: json.NewDecoder(out)}
}

// Send writes a value to the program.
func (s *Script) Send(value any) error { return json.NewEncoder(s.in).Encode(value) }

// Receive reads the program's next value. One goroutine may receive while another sends.
func (s *Script) Receive(value any) error { return s.out.Decode(value) }

// NeedNode ends the test as [StartScript] does, unless Node and the npm packages are there.
func NeedNode(t testing.TB) {
	t.Helper()
	_, err := exec.LookPath("node")
	if err == nil {
		// A test runs in its package's folder, and each is just below the module's root.
		_, err = os.Stat(filepath.Join("..", "node_modules"))
	}
	if err != nil {
		lacks(t, `install Node, and run "npm ci" in internal/test/outside: `+err.Error())
	}
}

// lacks ends a test for want of a program. Under CI that is a failure.
func lacks(t testing.TB, advice string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(advice)
	}
	t.Skip(advice)
}

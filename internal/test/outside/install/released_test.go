package install_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// released is the commit of the latest release.
const released = "f1c485781ab26a144ac31bf649ffaadc4a4d8617"

func TestTheReleasedExamplesRunAgainstThisVersion(t *testing.T) {
	t.Parallel()
	if exec.CommandContext(t.Context(), "git", "cat-file", "-e", released).Run() != nil {
		t.Skip("this clone lacks the history")
	}
	root, err := filepath.Abs(checkout)
	require.NoError(t, err)
	host, env := t.TempDir(), []string{"GOFLAGS=-trimpath -buildvcs=false"}
	run(t, root, nil, "git", "archive", "--output", filepath.Join(host, "examples.tar"), released, "examples/quickstart", "examples/embed")
	run(t, host, nil, "tar", "-xf", "examples.tar")
	run(t, host, nil, "go", "mod", "init", "host.example")
	run(t, host, nil, "go", "work", "init", ".", root)

	assert.Regexp(t, `(?s) ok .* invalid .* quarantined `, run(t, host, env, "go", "run", "./examples/quickstart"))
	assert.Contains(t, run(t, host, env, "go", "run", "./examples/embed"), `refund answers: {"results":{"order":"A-17","cents":1990,`)
}

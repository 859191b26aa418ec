package rig

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Corpus reads a real API description from the folder $MCPGOV_CORPUS, and skips
// the test if that is not set.
func Corpus(t testing.TB, name string) []byte {
	t.Helper()
	dir := os.Getenv("MCPGOV_CORPUS")
	if dir == "" {
		t.Skip("set MCPGOV_CORPUS to a folder of API descriptions")
	}
	data, err := os.ReadFile(filepath.Join(dir, filepath.FromSlash(name)))
	require.NoError(t, err)
	return data
}

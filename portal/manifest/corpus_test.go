package manifest_test

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/portal/manifest"
)

func TestRealDescriptionsSurviveMarshallingByteForByte(t *testing.T) {
	dir := os.Getenv("MCPGOV_CORPUS")
	if dir == "" {
		t.Skip("MCPGOV_CORPUS is not set")
	}
	var files int
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !slices.Contains([]string{".yaml", ".json", ".wsdl"}, path.Ext(name)) {
			return err
		}
		data, err := os.ReadFile(path.Join(dir, name))
		if err != nil || len(data) > 256<<10 {
			return err
		}
		files++
		text := string([]rune(string(data)))
		m := manifest.Manifest{Tenant: "riverside", Mappings: []manifest.Mapping{{Source: &manifest.Source{Text: text}}}}
		require.True(t, text == parse(t, marshal(t, m)).Mappings[0].Source.Text, name)
		return nil
	}))
	require.NotZero(t, files)
	t.Log(files, "files")
}

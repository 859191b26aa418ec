package install_test

import (
	"bytes"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"
)

// gitURL returns the settings under which the module comes from a local repository.
func gitURL(t *testing.T) []string {
	repository := t.TempDir()
	run(t, checkout, nil, "git", "clone", "--quiet", "--bare", "--no-tags", ".", repository)
	run(t, repository, nil, "git", "--git-dir=.", "update-ref", "refs/tags/"+version, "HEAD")
	return []string{
		"GONOPROXY=" + modulePath,
		"GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url." + fileURL(repository) + ".insteadOf",
		"GIT_CONFIG_VALUE_0=https://" + modulePath,
	}
}

// moduleZip returns the settings under which the module comes from a proxy on disk.
func moduleZip(t *testing.T) []string {
	root, err := filepath.Abs(checkout)
	require.NoError(t, err)
	var archive bytes.Buffer
	require.NoError(t, zip.CreateFromVCS(&archive, module.Version{Path: modulePath, Version: version}, root, "HEAD", ""))

	proxy := t.TempDir()
	dir := filepath.Join(proxy, modulePath, "@v")
	require.NoError(t, os.MkdirAll(dir, 0o755))
	for name, content := range map[string]string{
		"list":            version + "\n",
		version + ".info": `{"Version":"` + version + `"}`,
		version + ".mod":  run(t, root, nil, "git", "show", "HEAD:go.mod"),
		version + ".zip":  archive.String(),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return []string{"GOPROXY=" + fileURL(proxy) + "," + downloads(t)}
}

// isolated returns the settings under which the go command uses no network, and a
// module cache that shares every module with the real one but ours.
func isolated(t *testing.T) []string {
	cache, shared := t.TempDir(), moduleCache(t)
	linkAllBut(t, shared, cache, modulePath)
	require.NoError(t, os.Remove(filepath.Join(cache, "cache")))
	linkAllBut(t, filepath.Join(shared, "cache/download"), filepath.Join(cache, "cache/download"), modulePath)
	return []string{
		"GOMODCACHE=" + cache, "GOPROXY=" + downloads(t), "GONOPROXY=none", "GOSUMDB=off", "GOWORK=off", "GIT_ALLOW_PROTOCOL=file",
		// Without -trimpath the build cache is keyed by folder, and would never be hit.
		"GOFLAGS=-trimpath -modcacherw -buildvcs=false -ldflags=-s",
	}
}

// linkAllBut fills a folder with links to all that another holds, except for every
// version of the module at path.
func linkAllBut(t *testing.T, from, to, path string) {
	for element := range strings.SplitSeq(path, "/") {
		require.NoError(t, os.MkdirAll(to, 0o755))
		entries, err := os.ReadDir(from)
		if os.IsNotExist(err) {
			return
		}
		require.NoError(t, err)
		for _, entry := range entries {
			if name, _, _ := strings.Cut(entry.Name(), "@"); name != element {
				require.NoError(t, os.Symlink(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())))
			}
		}
		from, to = filepath.Join(from, element), filepath.Join(to, element)
	}
}

func moduleCache(t *testing.T) string {
	return strings.TrimSpace(run(t, checkout, nil, "go", "env", "GOMODCACHE"))
}

// downloads returns a proxy that serves what has been downloaded already.
func downloads(t *testing.T) string { return fileURL(filepath.Join(moduleCache(t), "cache/download")) }

func fileURL(path string) string { return (&url.URL{Scheme: "file", Path: path}).String() }

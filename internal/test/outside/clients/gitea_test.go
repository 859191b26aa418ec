package clients

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/discovery"
	"github.com/mcpgov/mcpgov/discovery/tokens"
	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
)

// giteaLimit is the resultLimit in testdata/gitea.yaml.
const giteaLimit = 5000

type object = map[string]any

func TestTheTypeScriptClientWorksWithARealGitea(t *testing.T) {
	t.Parallel()
	gitea := rig.StartGitea(t)
	m := connectToGitea(t, gitea)

	listed := m.tools()
	assert.Contains(t, listed, "read_result")
	assert.NotContains(t, listed, "git-adminCreateUser", "it has another tag")
	assert.NotContains(t, listed, "git-repoDelete", "it is excluded")

	repo := recode[struct{ Name string }](t, m.ask("git-createCurrentUserRepo", object{"name": "proof", "auto_init": true}).Results)
	inRepo := func(arguments object) object {
		arguments["owner"], arguments["repo"] = rig.GiteaUser, repo.Name
		return arguments
	}

	var opened []issue
	for n := 1; n <= 60; n++ {
		wanted := issue{Number: n, Title: fmt.Sprint("Größe ", n), Body: strings.Repeat(fmt.Sprintf("Step %d fails. ", n), 20) + "Why?"}
		created := m.ask("git-issueCreateIssue", inRepo(object{"title": wanted.Title, "body": wanted.Body}))
		require.Equal(t, wanted, recode[issue](t, created.Results))
		opened = append(opened, wanted)
	}
	slices.Reverse(opened)
	unfiltered := fetch(t, http.MethodGet, gitea.URL+"/api/v1/repos/ana/proof/issues?limit=50", gitea.Token, "")
	require.Contains(t, string(unfiltered), rig.GiteaEmail, "or there is nothing to hide")

	pages := m.allPages("git-issueListIssues", inRepo(object{"limit": 50}))
	require.Len(t, pages, 2)
	assert.Equal(t, opened, slices.Concat(pages...))
	t.Logf("Gitea's own page of 50 issues has %d bytes, and %d tokens", len(unfiltered), m.tokenizer.Count(unfiltered))

	const name = "Übersicht 2026.pdf"
	file := []byte("%PDF-1.7\r\n")
	for b := range 4096 {
		file = append(file, byte(b))
	}
	attached := recode[struct {
		Name string
		URL  string `json:"browser_download_url"`
	}](t, m.ask("git-issueCreateIssueAttachment", inRepo(object{
		"index": 1, "attachment": object{"filename": name, "mediaType": "application/pdf", "content": file},
	})).Results)
	assert.Equal(t, name, attached.Name)
	assert.Equal(t, file, fetch(t, http.MethodGet, attached.URL, gitea.Token, ""))

	// Gitea describes no way to download an attachment, but it does for a file in a repository.
	committed := m.ask("git-repoCreateFile", inRepo(object{"filepath": name, "content": file}))
	stored := recode[struct{ Content struct{ Name string } }](t, committed.Results).Content
	assert.Equal(t, name, stored.Name)
	assert.Equal(t, file, m.download("git-repoGetRawFile", inRepo(object{"filepath": stored.Name})))
}

type issue struct {
	Number      int
	Title, Body string
}

// A model is a session in which every result must be within the limit, and show no email.
type model struct {
	*session
	tokenizer discovery.Tokenizer
}

// connectToGitea starts the example gateway with Gitea's own description.
func connectToGitea(t *testing.T, gitea *rig.Gitea) model {
	const adminToken = "admin-token-of-the-gitea-test"
	dir := t.TempDir()
	program, err := rig.BuildExample(dir)
	require.NoError(t, err)
	manifest, err := os.ReadFile("testdata/gitea.yaml")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "gitea.yaml"), bytes.ReplaceAll(manifest, []byte("GITEA_URL"), []byte(gitea.URL)), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "swagger.json"), fetch(t, http.MethodGet, gitea.URL+"/swagger.v1.json", gitea.Token, ""), 0o600))

	cmd := exec.Command(program, "-listen", "127.0.0.1:0", "-config", "gitea.yaml")
	cmd.Dir, cmd.Env = dir, []string{"MCPGOV_ADMIN_TOKEN=" + adminToken, "MCPGOV_SECRET_ACME__GITEA_TOKEN=" + gitea.Token}
	url, _ := rig.StartExample(t, cmd)
	created := fetch(t, http.MethodPost, url+"/admin/api/v1/tenants/acme/clients/assistant/keys", adminToken, `{"name":"test"}`)
	key := recode[struct{ Secret string }](t, json.RawMessage(created))

	s := client{newTypeScript, "2025-11-25"}.connect(t, url+"/mcp/acme", key.Secret)
	ctx, cancel := context.WithTimeout(t.Context(), 10*rig.Patience) // It makes about a hundred calls.
	t.Cleanup(cancel)
	s.ctx = ctx
	return model{s, tokens.New()}
}

// checked makes a call that must succeed. A client shows its model the text or the structured content.
func (m model) checked(tool string, arguments object) result {
	m.t.Helper()
	r := m.call(tool, string(recode[json.RawMessage](m.t, arguments)))
	var text []byte
	for _, block := range r.Content {
		text = append(text, block.Text...)
	}
	require.False(m.t, r.IsError, "%s", text)
	for _, shown := range [][]byte{text, r.StructuredContent} {
		require.LessOrEqual(m.t, m.tokenizer.Count(shown), giteaLimit)
		require.NotRegexp(m.t, `"email"|\w@\w+\.example|@noreply`, string(shown))
	}
	return r
}

type answer struct {
	Results    json.RawMessage
	Provenance struct {
		Completeness string
		Next, Rest   object
	}
}

func (m model) ask(tool string, arguments object) answer {
	m.t.Helper()
	return recode[answer](m.t, m.checked(tool, arguments).StructuredContent)
}

// allPages follows what each result says: first to the rest of a page that was cut, then to the next page.
func (m model) allPages(tool string, arguments object) (pages [][]issue) {
	m.t.Helper()
	for {
		a := m.ask(tool, arguments)
		page, results, size := recode[[]issue](m.t, a.Results), 1, len(a.Results)
		for ; a.Provenance.Rest != nil; results++ {
			require.Equal(m.t, "partial", a.Provenance.Completeness)
			a = m.ask("read_result", a.Provenance.Rest)
			page, size = append(page, recode[[]issue](m.t, a.Results)...), size+len(a.Results)
		}
		m.t.Logf("a page of %d issues came in %d results, of %d bytes in all", len(page), results, size)
		if pages = append(pages, page); a.Provenance.Next == nil {
			return pages
		}
		maps.Copy(arguments, a.Provenance.Next)
	}
}

func (m model) download(tool string, arguments object) []byte {
	m.t.Helper()
	for _, block := range m.checked(tool, arguments).Content {
		if block.Resource.Blob != nil {
			return block.Resource.Blob
		}
	}
	return nil
}

// fetch makes a request that must succeed, and returns the body of its response.
func fetch(t *testing.T, method, url, token, body string) []byte {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	require.NoError(t, err)
	req.Header.Set("Content-Type", "application/json")
	resp, err := bearer(token).RoundTrip(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	require.Equal(t, 2, resp.StatusCode/100, "%s %s", resp.Status, data)
	return data
}

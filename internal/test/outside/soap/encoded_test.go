package soap_test

import (
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"text/template"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov"
	"github.com/mcpgov/mcpgov/internal/test/outside/rig"
	"github.com/mcpgov/mcpgov/toolset"
)

func TestApacheAxisIsCalledByItsOwnEncodedDescription(t *testing.T) {
	t.Parallel()
	url := startJava(t, "testdata/Axis.java", "axis", "axis-jaxrpc", "axis-saaj", "commons-discovery", "commons-logging", "wsdl4j", "javax.activation", "javax.mail")
	description := descriptionOf(t, url)
	require.Contains(t, description, `use="encoded"`)
	p := publishAt(t, url, description)
	const (
		author = `{"name":"Zoë <&>","email":"zoe@example.com"}`
		books  = `{"in0":` + author + `,"in1":[{"title":"A","pages":1,"author":null,"tags":["x",null]},{"title":"","pages":2,"author":null,"tags":["y"]}]}`
		values = `{"in0":{"a":7,"b c":9007199254740993,"d":"7","e":[true],"f":{"g":1.5}}}`
	)

	t.Run("structs that share a multiRef, with lists that Axis does not wrap", func(t *testing.T) {
		p.returns(t, "byOneAuthor", books,
			`{"byOneAuthorReturn":[{"title":"A","pages":1,"author":`+author+`,"tags":["x",null]},{"title":"","pages":2,"author":`+author+`,"tags":["y"]}]}`)
	})
	t.Run("arrays of arrays", func(t *testing.T) {
		p.returns(t, "doubled", `{"in0":[[1,9007199254740993],[],[3]]}`, `{"doubledReturn":[[2,18014398509481986],[],[6]]}`)
	})
	t.Run("a map of untyped values", func(t *testing.T) {
		p.returns(t, "classes", values, `{"classesReturn":{"a":["Integer",7],"b c":["Long",9007199254740993],"d":["String","7"],
			"e":["Object[]",[true]],"f":["HashMap",{"g":1.5}]}}`)
	})
	t.Run("a declared fault", func(t *testing.T) {
		told := p.faults(t, "lend", `{"in0":1}`)
		assert.Contains(t, told, `"days":12`)
		assert.NotContains(t, told, "hostname")
	})
	t.Run("Axis refuses what is not encoded", func(t *testing.T) {
		literal := publishAt(t, url, description, `use="encoded"`, `use="literal"`)
		assert.Contains(t, literal.faults(t, "classes", `{"in0":{"item":[{"key":"a","value":{"b":1}}]}}`), "SAXException")
	})
	t.Run("a quarantine covers one procedure, under any name", func(t *testing.T) {
		p.Quarantine(t, p.tools["doubled"].Name)
		p.PublishToolset(t, toolset.Toolset{Name: "again"}, "api")
		p.tools["doubled"] = mcpgov.Tool{Name: "again-doubled"}
		assert.Contains(t, p.call(t, "doubled", `{"in0":[]}`).Error.Message, "offline")
		p.returns(t, "classes", `{"in0":{}}`, `{"classesReturn":{}}`)
	})
}

// servePHP returns the URL and the description of a service that PHP's SoapServer runs.
func servePHP(t *testing.T, version string) (url, description string) {
	t.Helper()
	php, err := exec.LookPath("php-cgi")
	need(t, err)
	script, err := filepath.Abs("testdata/grid.php")
	require.NoError(t, err)
	var text strings.Builder
	require.NoError(t, template.Must(template.ParseFiles("testdata/grid.wsdl.tmpl")).Execute(&text, binding{Version: version}))
	file := filepath.Join(t.TempDir(), "grid.wsdl")
	require.NoError(t, os.WriteFile(file, []byte(text.String()), 0o600))
	handler := &cgi.Handler{Path: php, Env: []string{"REDIRECT_STATUS=200", "SCRIPT_FILENAME=" + script, "WSDL=" + file}, Stderr: t.Output()}
	return rig.Serve(t, handler).URL, text.String()
}

func TestPHPIsCalledInTheEncodingOfEitherVersion(t *testing.T) {
	t.Parallel()
	for version, encodings := range map[string][]string{
		"1.1": {"http://schemas.xmlsoap.org/soap/encoding/", "http://www.w3.org/2003/05/soap-encoding"},
		"1.2": {"http://www.w3.org/2003/05/soap-encoding", "http://schemas.xmlsoap.org/soap/encoding/"},
	} {
		t.Run(version, func(t *testing.T) {
			url, description := servePHP(t, version)
			p := publishAt(t, url, description)
			p.returns(t, "transpose", `{"grid":[[1,2,3],[4,5,6]],"scale":10}`, `{"grid":[[10,40],[20,50],[30,60]]}`)
			const value = `{"n":7,"text":"7","list":[true,1.5],"none":null}`
			p.returns(t, "inspect", `{"value":`+value+`}`, `{"value":{"json":`+strconv.Quote(value)+`,"twice":[`+value+`,`+value+`]}}`)

			other := publishAt(t, url, description, `encodingStyle="`+encodings[0], `encodingStyle="`+encodings[1])
			assert.Contains(t, strings.ToLower(other.faults(t, "inspect", `{"value":1}`)), "unknown data encoding style")
		})
	}
}

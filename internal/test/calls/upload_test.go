package calls_test

import (
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpgov/mcpgov/internal/test/fixture"
	"github.com/mcpgov/mcpgov/toolset/mapping"
)

// uploading describes one operation, "do", that takes a multipart body.
func uploading(version, media string) string {
	return fmt.Sprintf(`openapi: %s
paths: {/do: {post: {operationId: do, requestBody: {content: {multipart/form-data: %s}}}}}
components: {schemas: {File: {type: string, format: binary}, Upload: {properties: {f: {$ref: "#/components/schemas/File"}}}}}`, version, media)
}

// uploads calls "do", and returns the name, file name, media type and content of each part that the API got.
func uploads(f *fixture.Fixture, arguments string) (parts []string) {
	f.T.Helper()
	f.Succeeds("support-do", arguments)
	_, params, err := mime.ParseMediaType(f.CRM.Last().Header.Get("Content-Type"))
	require.NoError(f.T, err)
	form := multipart.NewReader(strings.NewReader(f.CRM.Last().Body), params["boundary"])
	for p, err := form.NextPart(); err != io.EOF; p, err = form.NextPart() {
		require.NoError(f.T, err)
		content, err := io.ReadAll(p)
		require.NoError(f.T, err)
		parts = append(parts, strings.Join([]string{p.FormName(), p.FileName(), p.Header.Get("Content-Type"), string(content)}, "|"))
	}
	return parts
}

const namedFile, namedPart = `{"filename":"a.pdf","mediaType":"application/pdf","content":"aGk="}`, "f|a.pdf|application/pdf|hi"

func TestAFileTakesANameAndAMediaTypeHoweverItIsDescribed(t *testing.T) {
	t.Parallel()
	const bytes = "f|f|application/octet-stream|hi"
	for description, bare := range map[string]string{
		`{swagger: "2.0", paths: {/do: {post: {operationId: do, parameters: [{name: f, in: formData, type: file}]}}}}`: bytes,

		uploading("3.0.3", `{schema: {$ref: "#/components/schemas/Upload"}}`):                                        bytes,
		uploading("3.0.3", `{schema: {properties: {f: {type: string, format: binary, nullable: true}}}}`):            bytes,
		uploading("3.1.0", `{schema: {properties: {f: {contentMediaType: image/png}}}}`):                             "f|f|image/png|hi",
		uploading("3.1.0", `{schema: {properties: {f: {}}}, encoding: {f: {contentType: image/png}}}`):               "f|f|image/png|hi",
		uploading("3.1.0", `{schema: {properties: {f: {type: string, contentMediaType: text/csv}}}}`):                "f||text/csv|aGk=",
		uploading("3.1.0", `{schema: {properties: {f: {}}}}`):                                                        "f|||aGk=",
		uploading("3.1.0", `{schema: {properties: {f: {oneOf: [{format: binary}, {type: array, items: {}}]}}}}`):     bytes,
		uploading("3.0.3", `{schema: {properties: {f: {type: array, items: {$ref: "#/components/schemas/File"}}}}}`): bytes,
	} {
		f, _ := publishing(t, description)
		call := `{"f":%s}`
		if strings.Contains(description, "type: array") {
			call = `{"f":[%s]}`
			assert.Equal(t, []string{namedPart, bare}, uploads(f, fmt.Sprintf(call, namedFile+`,"aGk="`)), description)
		}
		assert.Contains(t, string(f.Entry("support-do").InputSchema), `"filename"`, description)
		assert.Equal(t, []string{namedPart}, uploads(f, fmt.Sprintf(call, namedFile)), description)
		assert.Equal(t, []string{bare}, uploads(f, fmt.Sprintf(call, `"aGk="`)), description)
	}

	f, _ := publishing(t, uploading("3.0.3", `{schema: {oneOf: [{$ref: "#/components/schemas/Upload"}, {properties: {url: {}}}]}}`))
	assert.Equal(t, []string{namedPart}, uploads(f, `{"body":{"f":`+namedFile+`}}`))

	f, _ = publishing(t, uploading("3.0.3", `{schema: {properties: {note: {}}, additionalProperties: {$ref: "#/components/schemas/File"}}}`))
	assert.Equal(t, []string{namedPart, "g|g|application/octet-stream|hi", "note|||aGk="}, uploads(f, `{"f":`+namedFile+`,"g":"aGk=","note":"aGk="}`))
}

func TestAFilesNameAndMediaTypeStayText(t *testing.T) {
	t.Parallel()
	f, _ := publishing(t, uploading("3.0.3", `{schema: {$ref: "#/components/schemas/Upload"}, encoding: {f: {contentType: text/csv}}}`))
	for name, want := range map[string]string{
		`Prüfbericht 報告.csv`: `Prüfbericht 報告.csv`,
		`a\"; name=\"g\\`:    `a"; name="g\`,
		`a\r\nX-More: 1`:     `a%0D%0AX-More: 1`,
		``:                   `f`,
	} {
		assert.Equal(t, []string{"f|" + want + "|text/csv|hi"}, uploads(f, `{"f":{"content":"aGk=","filename":"`+name+`"}}`))
	}
	sent := len(f.CRM.Received())
	for file, path := range map[string]string{
		`{"content":"aGk=","mediaType":"a/b\r\nX-More: 1"}`: "f.mediaType",
		`{"content":"aGk=","mediaType":"pdf"}`:              "f.mediaType",
		`{"content":"aGk=","mediaType":"a/b; c=1; c=2"}`:    "f",
		`{"content":"not base64!"}`:                         "f",
		`{"content":"aGk=","name":"a"}`:                     "f.name",
		`{"filename":"a"}`:                                  "f.content",
	} {
		assert.Equal(t, []string{path}, f.Fails("support-do", `{"f":`+file+`}`).Paths(), file)
	}
	assert.Len(t, f.CRM.Received(), sent)
}

func TestAFilesNameIsOfferedOnlyWhileTheBodyIsMultipart(t *testing.T) {
	t.Parallel()
	const media = `{schema: {$ref: "#/components/schemas/Upload"}}`
	f, _ := publishing(t, uploading("3.0.3", media+", application/json: "+media))
	assert.NotContains(t, string(f.Entry("support-do").InputSchema), "filename")
	f.Fails("support-do", `{"f":`+namedFile+`}`)

	f.SetRules("do", mapping.Rules{ContentType: "multipart/form-data", Request: map[string]mapping.Field{"f": {As: "scan"}}})
	assert.Equal(t, []string{namedPart}, uploads(f, `{"scan":`+namedFile+`}`))
}

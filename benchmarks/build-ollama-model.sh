#!/bin/sh
# Builds the small real model that the benchmarks use, and leaves Ollama serving it as `smol` on 127.0.0.1:11434.
# Needs micromamba, and SmolLM3-3B as an 8-bit GGUF file, since Ollama 0.24 cannot convert that model itself.
# Ollama goes in FOLDER, its models in FOLDER-models, its log in FOLDER.log and the server's pid in FOLDER.pid.
set -eu

folder=${1:?usage: build-ollama-model.sh FOLDER GGUF_FILE}
weights=$(realpath "${2:?usage: build-ollama-model.sh FOLDER GGUF_FILE}")
folder=${folder%/}
ollama=$folder/bin/ollama
export OLLAMA_MODELS="$folder-models" OLLAMA_HOST=127.0.0.1:11434 OLLAMA_NO_CLOUD=1 OLLAMA_NUM_PARALLEL=4

[ -x "$ollama" ] || micromamba create -y -p "$folder" -c conda-forge 'ollama=*=cpu*'
if "$ollama" list >/dev/null 2>&1; then
    echo "Another Ollama is serving on $OLLAMA_HOST. Stop it first." >&2
    exit 1
fi

# The empty think block turns its reasoning off.
cat >"$folder/Modelfile" <<MODELFILE
FROM $weights
TEMPLATE """{{ range .Messages }}<|im_start|>{{ if eq .Role "tool" }}user{{ else }}{{ .Role }}{{ end }}
{{ if and (eq .Role "system") \$.Tools }}### Tools

You can call functions to help the user. Their signatures are inside <tools></tools> XML tags:

<tools>
{{ range \$.Tools }}{{ .Function }}
{{ end }}</tools>

Give each call as a json object with the function's name and arguments, inside <tool_call></tool_call> XML tags:
<tool_call>
{"name": <function-name>, "arguments": <args-json-object>}
</tool_call>

## Custom Instructions

{{ end }}{{ .Content }}{{ if .ToolCalls }}{{ range .ToolCalls }}<tool_call>
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
</tool_call>{{ end }}{{ end }}<|im_end|>
{{ end }}<|im_start|>assistant
<think>

</think>
"""
PARAMETER stop <|im_end|>
PARAMETER stop <|im_start|>
MODELFILE

mkdir -p "$OLLAMA_MODELS"
OLLAMA_NO_CLOUD=1 nohup nice -n 10 "$ollama" serve >"$folder.log" 2>&1 </dev/null &
echo $! >"$folder.pid"
until "$ollama" list >/dev/null 2>&1; do
    kill -0 "$(cat "$folder.pid")"
    sleep 1
done

"$ollama" create smol -f "$folder/Modelfile"

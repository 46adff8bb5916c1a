# Bundles web/ into `page_files`, in the build directory, whenever it has changed.
find_program(NPM_PROGRAM npm REQUIRED)
set(web ${PROJECT_SOURCE_DIR}/web)
file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS ${web}/src/*)
set(page_files page/index.html page/icon.svg page/app.js page/app.css)
list(TRANSFORM page_files PREPEND ${PROJECT_BINARY_DIR}/ OUTPUT_VARIABLE page_outputs)

add_custom_command(OUTPUT ${web}/node_modules/.installed
  COMMAND ${NPM_PROGRAM} install --omit=dev --loglevel=error
  COMMAND ${CMAKE_COMMAND} -E touch node_modules/.installed
  DEPENDS ${web}/package.json
  WORKING_DIRECTORY ${web}
  COMMENT "Installing the page's libraries into web/node_modules/"
  VERBATIM)

add_custom_command(OUTPUT ${page_outputs}
  COMMAND ${web}/node_modules/.bin/esbuild app=src/main.tsx index=src/index.html icon=src/icon.svg
    --bundle --minify --format=esm --target=es2023 --loader:.html=copy --loader:.svg=copy
    --log-level=warning --outdir=${PROJECT_BINARY_DIR}/page
  COMMAND ${CMAKE_COMMAND} -E touch ${page_outputs}
  DEPENDS ${page_sources} ${web}/tsconfig.json ${web}/node_modules/.installed
  WORKING_DIRECTORY ${web}
  COMMENT "Bundling the page"
  VERBATIM)
add_custom_target(page DEPENDS ${page_outputs})

# From the bottom up.
foreach(folder model text json symbols replay findings load rules summary jobs diff audit/scan audit cases render export)
  add_subdirectory(${folder})
endforeach()
